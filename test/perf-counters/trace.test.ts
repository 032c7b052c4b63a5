import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { expect, it, vi } from "vitest";
import { describeWith, program, shared, sharedData } from "../support/needs.js";
import { node, shippedInputs, textAt, withoutComments } from "./node.js";

const traced = (file: string) =>
  readFileSync(shared("data/traces/skx96-perf-counters", file), "utf8");

describeWith([sharedData], "the run that was traced from the real perf_counters", () => {
  it.each([
    ["skx96+bare", "direct"],
    ["skx96", "direct"],
    ["skx96", "kernel"],
  ] as const)("gives the same file on %s with %s access", async (name, access) => {
    const { run, faults, warnings } = await node(name, access, shippedInputs());
    const lua = await run({ durationNs: 2e9 });
    expect(withoutComments(lua)).toBe(traced("output.lua"));
    expect(lua).toContain(`-- pmukit simulated ${name}\n`);
    expect(warnings).toEqual([]);
    expect(faults.writes > 0).toBe(access === "direct");
  });

  it("gives every register the same value, and then puts them all back", async () => {
    const { run, faults, path } = await node("skx96+bare", "direct", shippedInputs());
    const before = faults.controls();
    const stop = new AbortController();
    const running = run({ signal: stop.signal });
    await vi.waitUntil(() => textAt(path), 20_000);
    const during = faults.controls();
    stop.abort();
    await running;

    const rows = traced("writes.tsv")
      .split("\n")
      .map((line) => line.split("\t"));
    const state = rows
      .filter(([kind]) => kind === "state")
      .map(([, , , space, target, address, , value]) => {
        const register = `${space} ${space === "pci" ? "0000:" : ""}${target} ${address}`;
        return [register, BigInt(value!)] as const;
      });
    expect(state.length).toBeGreaterThan(96 * 6 + 56 * 6);
    expect(state.map(([register]) => [register, during[register] ?? 0n])).toEqual(state);
    expect(faults.controls()).toEqual(before);
  });
});

const loader = `
  local function tree() return setmetatable({}, {__index = function(t, k) t[k] = tree() return t[k] end}) end
  local file = tree()
  assert(loadfile(os.getenv("RESULT"), "t", file))()
`;

function inLua(path: string, expression: string) {
  const script = `${loader} local _ENV, print = file, print; print(${expression})`;
  const env = { ...process.env, RESULT: path };
  const { status, stdout, stderr } = spawnSync("lua5.4", ["-e", script], { env, encoding: "utf8" });
  expect({ status, stderr }).toEqual({ status: 0, stderr: "" });
  return stdout.trim();
}

describeWith([sharedData, program("lua5.4")], "Lua 5.4", () => {
  it("loads the result once its tables exist", async () => {
    const { run, path } = await node("skx96", "direct", shippedInputs());
    await run({ durationNs: 2e9 });
    const values = `nr_cpus, tsc[2] - Reference_TSC, imc_counts[1][2]["CAS_COUNT.READS"][1]`;
    expect(inLua(path, values)).toBe("96\t4200000000\t33352000");
  });

  it("takes any label for text", async () => {
    const label = `a"]=os.exit(3)x["\\é`;
    const { run, path } = await node("skx16", "kernel", { pcu: `0 0 400004 ${label}` });
    await run();
    expect(inLua(path, `pcu_counts[0][ [==[${label}]==] ][1]`)).toBe("32400000");
  });
});
