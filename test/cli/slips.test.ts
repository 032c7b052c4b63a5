import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { pmukit } from "../support/cli.js";
import { scratch } from "../support/scratch.js";

const simulated = ["--simulate", "skx16+noperf", "--duration", "1s"];

it("says so when a file's name promises a format that was not asked for", () => {
  const cwd = scratch();
  const stat = (...flags: string[]) =>
    pmukit(["stat", ...simulated, "-e", "cs", ...flags], { cwd });
  expect(stat("-o", "a.JSON")).toMatchObject({
    status: 0,
    stderr: expect.stringContaining("suggests --json"),
  });
  expect(readFileSync(join(cwd, "a.JSON"), "utf8")).toMatch(/^SIMULATED/);
  expect(stat("-o", "b.json", "--json").stderr).toBe("");
});

it("knows an event after -m, even on a machine that cannot count it", () => {
  expect(pmukit(["stat", ...simulated, "-m", "cycles"]).stderr).toContain("use -e cycles");
});

it("tells the exporter's user that a bare interval is not in seconds", () => {
  const refused = (interval: string) => pmukit(["serve", "-I", interval, "--listen", "?"]).stderr;
  expect(refused("5")).toMatch(/10ms at most.*\n.*write 5s/);
  expect(refused("15")).toMatch(/every 15 ms.*write 15s/);
  expect(refused("15ms")).not.toContain("bare number");
});
