import { existsSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { openRecording } from "../../src/api/index.js";
import { node, table } from "./node.js";

/** What the mock machine counts in a second, from the bytes of a control and its filters. */
function gain(registers: number[], offset: number) {
  const weights = [1, 3, 5, 7];
  const bytes = registers.flatMap((value) =>
    weights.map((by, at) => by * ((value >> (8 * at)) & 255)),
  );
  return 1000 * (100 * bytes.reduce((sum, byte) => sum + byte) + offset);
}

describe.each(["kernel", "direct"] as const)("with %s access", (access) => {
  it("gives each CPU and box its own events, and lets a later record win", async () => {
    const { run } = await node("skx16", access, {
      core: "0 2 186 0 4300c4 BRANCHES\n2 2 186 0 4100c5 MISSES\n9 9 189 3 43412e LLC",
      cha: "0 1 0 400135 TOR\n0 1 5 40433 F\n1 1 0 400135 TOR\n1 1 5 3b F",
      imc: "1 1 2 3 400304 READS",
    });
    const lua = await run();
    expect(table(lua, "core_counts")).toEqual({
      '[0]["BRANCHES"]': gain([0x4300c4], 0),
      '[1]["BRANCHES"]': gain([0x4300c4], 1),
      '[2]["MISSES"]': gain([0x4100c5], 2),
      '[9]["LLC"]': gain([0x43412e], 9),
    });
    expect(table(lua, "cha_counts")).toEqual({
      '[0][1]["TOR"]': gain([0x400135, 0x40433], 1),
      '[1][1]["TOR"]': gain([0x400135, 0x3b], 51),
    });
    expect(table(lua, "imc_counts")).toEqual({ '[1][5]["READS"]': gain([0x400304], 55) });
  });

  it("keeps two labels for one value, and the general twin of a fixed counter", async () => {
    const core = "0 0 186 0 4300c0 INST\n0 0 187 1 4300c4 constructor\n0 0 188 2 4300c4 __proto__";
    const lua = await (await node("skx16", access, { core })).run();
    expect(table(lua, "core_counts")).toEqual({
      '[0]["INST"]': gain([0x4300c0], 0),
      '[0]["constructor"]': gain([0x4300c4], 0),
      '[0]["__proto__"]': gain([0x4300c4], 0),
    });
    expect(table(lua, "core_fixed_counts")['[0]["Inst_Retired.Any"]']).toBe(3e9);
  });

  it("takes an offcore mask from the control file", async () => {
    const inputs = { control: "3 3 1a7 10001 MASK", core: "3 3 187 1 4301bb OFFCORE" };
    const lua = await (await node("skx16", access, inputs)).run();
    expect(table(lua, "core_counts")).toEqual({ '[3]["OFFCORE"]': gain([0x4301bb, 0x10001], 3) });
  });

  it("leaves out, and names, what is switched off or not there", async () => {
    const { run, warnings } = await node("skx16", access, {
      control: "0 95 38f 300000005 GLOBAL",
      core: "0 0 186 0 0300c4 DISABLED\n0 0 187 1 4300c4 GATED\n0 0 188 2 4300c5 ON",
      cha: "0 6 0 400000 CLOCK\n0 27 0 400000 CLOCK",
    });
    const lua = await run();
    expect(Object.keys(table(lua, "core_counts"))).toEqual(['[0]["ON"]']);
    expect(lua).not.toMatch(/cha_counts|Unhalted\.Ref/);
    expect(warnings.join("\n")).toMatch(
      /only 0-15 are.*Unhalted.Ref.*DISABLED.*GATED.*boxes 6,27/s,
    );
  });

  it("says that counts are estimates when the watchdog makes them take turns", async () => {
    const core = [0, 1, 2, 3].map((at) => `0 0 ${186 + at} ${at} 430${at}c4 E${at}`).join("\n");
    const { run, warnings } = await node("skx16+watchdog", access, { core });
    const lua = await run();
    expect(table(lua, "core_counts")['[0]["E1"]']).toBe(gain([0x4301c4], 0));
    expect(lua).toMatch(/^-- Estimates.*E1/m);
    expect(warnings[0]).toContain("nmi_watchdog=0");
  });
});

it("goes on past the original's 10,000 samples", async () => {
  // The smallest machine, with nothing to count but its clock.
  const { run } = await node("netburst", "kernel", { control: "0 3 38d 0 OFF" });
  const lua = await run({ intervalNs: 1e7, durationNs: 101e9 });
  expect(lua.match(/^tsc\[/gm)).toHaveLength(10_101);
  expect(table(lua, "walltime", 10_100)).toEqual({ "[0]": 1735689600 + 101, "[1]": 0 });
});

it("says nothing of fixed counters that it did not get", async () => {
  const { run, warnings } = await node("skx16+noperf", "kernel", {});
  expect(await run()).not.toMatch(/IA32_FIXED_CTR_CTRL|core_fixed_counts/);
  expect(warnings.join()).toContain("Cannot count Inst_Retired.Any");
});

it("keeps counting upwards through a wrap", async () => {
  const { run, faults } = await node("skx16+bare", "direct", { imc: "0 0 0 0 400304 READS" });
  faults.nearWrap(1000n);
  const lua = await run();
  const [before, after] = [0, 1].map((at) => table(lua, "imc_counts", at)['[0][0]["READS"]']!);
  expect(after! - before!).toBe(gain([0x400304], 0));
});

it("writes a file that pmukit reads without assuming anything", async () => {
  const { run, path } = await node("hsx16", "kernel", { cha: "1 3 0 400000 CLOCK" });
  expect(table(await run(), "cha_counts")).toEqual({ '[1][3]["CLOCK"]': gain([0x400000], 53) });
  expect((await openRecording(path)).notes).toEqual([]);
});

it.each([
  [
    "skx16+noperf",
    "kernel",
    /imc_perfevtsel.input, line 1: cannot count READS/,
    /PMUKIT_ACCESS=direct/,
  ],
  ["skx16+busy", "direct", /in use/, /end the program/],
  ["zen4", "kernel", /Intel's registers/, /remove the record/i],
] as const)("does not start on %s with %s access", async (name, access, message, remedy) => {
  const core = name.includes("busy") ? "0 0 186 0 4300c4 BRANCHES" : "";
  const { run, path, faults } = await node(name, access, { core, imc: "0 0 0 0 400304 READS" });
  const error = await run().catch((thrown) => thrown);
  expect(error.message).toMatch(message);
  expect(error.remedy).toMatch(remedy);
  expect([existsSync(path), faults.writes]).toEqual([false, 0]);
});
