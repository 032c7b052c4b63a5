import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { explain } from "../../src/api/index.js";
import { describeWith, shared, sharedData } from "../support/needs.js";

/** What would be written on the first core, by address. */
async function writesFor(...events: string[]) {
  const { writes } = await explain({
    simulate: "netburst",
    access: "direct",
    scope: "system",
    events,
  });
  const own = writes!.filter(({ target }) => target === "0");
  return Object.fromEntries(own.map(({ address, value }) => [address, value]));
}

describeWith([sharedData], "the Pentium 4's events", () => {
  it("have the ESCR and CCCR values that libpfm4 gives", async () => {
    const rows = readFileSync(shared("data", "encodings", "netburst.tsv"), "utf8")
      .trim()
      .split("\n")
      .slice(1)
      .map((line) => line.split("\t") as [string, string]);
    // Linux and libpfm4 give the first four a select value that leads to another ESCR. The four
    // replays need a further ESCR. The last mask is NBOGUS, as in Linux.
    const leftOut =
      /^(b2b_cycles|bnr|snoop|response):|:(BR_MSP|MOB_LD_REPLAY|SP_\w+)$|^mispred_\w+:BOGUS/;
    const offered = rows.filter(([name]) => !leftOut.test(name));
    expect([rows.length, offered.length]).toEqual([222, 201]);
    for (const [name, raw] of offered) {
      const [escr, cccr] = raw.split(",").map(Number);
      // libpfm4 leaves the mask of these empty, so that they would count nothing.
      const implied = /:TAG\d$/.test(name)
        ? 1 << 24
        : /^replay_event:.*MISS$/.test(name)
          ? 1 << 9
          : 0;
      const values = Object.entries(await writesFor(name))
        .filter(([address]) => Number(address) < 0x3f1)
        .map(([, value]) => Number(value));
      expect([name, ...values]).toEqual([name, escr! | implied, cccr]);
    }
  }, 60_000);
});

describe("programming a Pentium 4", () => {
  it("can write just what TACC Stats does", async () => {
    expect(
      await writesFor("L2_READ.MISS:t0", "L2_READ.HIT:t0", "FP_RETIRED:SCALAR_DP:PACKED_DP:t0"),
    ).toEqual({
      "0x3a0": "0x1802000c",
      "0x360": "0x3f000",
      "0x3a1": "0x18000e0c",
      "0x362": "0x3f000",
      "0x3a4": "0x1d00003c",
      "0x368": "0x33000",
      "0x3a5": "0x1900003c",
      "0x36a": "0x33000",
      "0x3cd": "0x1800020c",
      "0x36e": "0x3b000",
    });
  });

  it.each([
    ["", "0x1802000f"],
    [":t1", "0x18020003"],
    [":u", "0x18020005"],
    [":t0:k", "0x18020008"],
  ])("chooses threads and rings by L2_READ.MISS%s", async (suffix, escr) => {
    expect((await writesFor(`L2_READ.MISS${suffix}`))["0x3a0"]).toBe(escr);
  });

  it("turns the comparison on for a threshold", async () => {
    const writes = await writesFor("netburst/uops_retired.NBOGUS,threshold=2,complement/");
    expect(writes).toEqual({ "0x3b8": "0x200020f", "0x36c": "0x2f9000" });
  });

  it("sets up replay tagging as Linux does", async () => {
    expect(await writesFor("replay_event:NBOGUS:DTLB_ST_MISS")).toMatchObject({
      "0x3f1": "0x1000004",
      "0x3f2": "0x2",
    });
  });

  it("moves an event aside for one that has only one ESCR, and avoids counter 1", async () => {
    const writes = await writesFor(
      "L2_READ.MISS",
      "BSQ_allocation:REQ_TYPE0",
      "ITLB_reference:HIT",
    );
    expect(writes).toMatchObject({
      "0x3a0": "0xa00020f",
      "0x3a1": "0x1802000f",
      "0x3b7": "0x3000020f",
    });
    expect(Object.keys(writes).slice(3)).toEqual(["0x360", "0x362", "0x363"]);
  });
});
