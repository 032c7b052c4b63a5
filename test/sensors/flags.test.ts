import { join } from "node:path";
import { parse } from "csv-parse/sync";
import { beforeAll, describe, expect, it } from "vitest";
import { record } from "../../src/api/record.js";
import { pmukit } from "../support/cli.js";
import { scratch } from "../support/scratch.js";
import { across, bareMachine, setMsrs } from "./support.js";

it.each([
  [0x8e, 0x64f, 0x0402_0400n, ["power-limit-1", "thermal-logged", "power-limit-1-logged"]],
  [0x55, 0x64f, 0x0080_2004n, ["power-budget", "below-base", "bit-23"]],
  [0x3f, 0x690, 0x0404n, ["power-budget", "multi-core-turbo"]],
  [0x3c, 0x690, 0x0404n, ["bit-2", "power-limit-1"]],
])("model %d has its own limit register and words", async (model, address, bits, flags) => {
  const root = bareMachine({ model });
  setMsrs(root, 0, { [address]: bits });
  const counts = await across({ root, events: ["core-limit-reasons"] });
  expect(counts.get("core-limit-reasons")).toMatchObject({ count: bits, flags, status: "exact" });
});

it("joins the flags of sockets, and does not add them", async () => {
  const root = bareMachine({ sockets: 2, model: 0x8e });
  setMsrs(root, 0, { 0x64f: 0x8000_0402n });
  setMsrs(root, 1, { 0x64f: 0x8000_0403n });
  const counts = await across({ root, events: ["core-limit-reasons"] });
  expect(counts.get("core-limit-reasons").value).toBe(0x8000_0403);
  expect(counts.by("socket")[0]!.get("core-limit-reasons").flags).toEqual([
    "thermal",
    "power-limit-1",
    "bit-31",
  ]);
});

describe("a power limit that holds for part of a recording", () => {
  const output = join(scratch(), "limits.pmk");
  const events = ["core-limit-reasons"];
  beforeAll(async () => {
    await record({ simulate: "demo", events, output, interval: "100ms", duration: "1s" });
  });

  it("is in the totals of each format", () => {
    expect(pmukit(["report", output]).stdout).toMatch(/0x40004 +power-budget, power-budget-logged/);
    expect(JSON.parse(pmukit(["report", output, "--json"]).stdout).values).toMatchObject([
      { value: 0x40004, bits: "0x40004", flags: ["power-budget", "power-budget-logged"] },
    ]);
  });

  it("is in only the intervals that it held in", () => {
    const rows: any[] = parse(pmukit(["export", output, "--format", "csv"]).stdout, {
      columns: true,
    });
    expect(rows[0].flags).toBe("power-budget power-budget-logged");
    expect(rows.at(-1).flags).toBe("power-budget-logged");
  });
});

it("joins the flags of repeated runs", () => {
  const root = bareMachine();
  setMsrs(root, 0, { 0x64f: 0n });
  // Each run sets the next bit of the register's lowest byte.
  const script = `const fs = require("fs"), path = process.argv[1], bytes = fs.readFileSync(path);
    bytes[0x64f] = 2 * bytes[0x64f] || 1; fs.writeFileSync(path, bytes);`;
  const command = [process.execPath, "-e", script, join(root, "dev/cpu/0/msr")];
  const flags = ["-a", "-r", "2", "-e", "core-limit-reasons", "--root", root, "--json"];
  const { values } = JSON.parse(pmukit(["stat", ...flags, "--", ...command]).stderr);
  expect(values).toMatchObject([{ value: 3, flags: ["prochot", "thermal"] }]);
});
