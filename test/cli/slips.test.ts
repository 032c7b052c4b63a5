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

it.each([
  [["stat", ...simulated, "-e", "cycles,IPC"], "use -m ipc"],
  [["stat", ...simulated, "-e", "topdown"], "use -m topdown"],
  [["--simulate", "demo", "stat"], "pmukit stat --simulate"],
  [["stat", "app"], "write ./app"],
  [["stat", "./app 1"], "sh -c"],
  [["stat", "N=1", "./app"], "`env`"],
  [["export", "run.pmk", "-o", "a.json"], "give --format jsonl"],
])("answers %j with %j", (args, advice) => {
  const { status, stderr } = pmukit(args, { cwd: scratch({ app: "" }) });
  expect(status).not.toBe(0);
  expect(stderr).toContain(advice);
});

it("says that a recording goes on without what is missing, and that -o makes no page", () => {
  const cwd = scratch();
  const recording = pmukit(["record", ...simulated, "-e", "cs,cycles", "-o", "a.pmk"], { cwd });
  expect(recording.stderr).toMatch(/Cannot count cycles.*The rest is recorded/);
  expect(pmukit(["report", "a.pmk", "-o", "a.html"], { cwd }).stderr).toContain("suggests --html");
});
