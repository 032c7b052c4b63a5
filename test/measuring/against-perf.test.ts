import { spawnSync } from "node:child_process";
import { expect, it } from "vitest";
import { pmukit } from "../support/cli.js";
import { describeWith, program } from "../support/needs.js";
import { ownCounting, workload } from "../support/workload.js";

/** NaN where perf says that the event is not supported. */
function byPerf(event: string, command: string[]) {
  const { stderr } = spawnSync("perf", ["stat", "-x,", "-e", event, "--", ...command], {
    encoding: "utf8",
    env: { ...process.env, LC_ALL: "C" },
  });
  const counts = stderr
    .trim()
    .split("\n")
    .map((line) => Number.parseInt(line, 10));
  return counts.some(Number.isFinite) ? counts.reduce((sum, count) => sum + (count || 0), 0) : NaN;
}

function byPmukit(event: string, command: string[]) {
  const { stderr } = pmukit(["stat", "--json", "-e", `${event},dummy`, "--", ...command]);
  return JSON.parse(stderr).values[0];
}

function medianOf(runs: number, count: () => number) {
  const sorted = Array.from({ length: runs }, count).sort((a, b) => a - b);
  return (sorted[(runs - 1) >> 1]! + sorted[runs >> 1]!) / 2;
}

describeWith([ownCounting, program("perf")], "beside perf stat", () => {
  it("counts the page faults of /bin/true within 2", () => {
    const ours = medianOf(20, () => byPmukit("page-faults", ["/bin/true"]).value);
    const theirs = medianOf(20, () => byPerf("page-faults", ["/bin/true"]));
    expect(Math.abs(ours - theirs)).toBeLessThanOrEqual(2);
  });

  it("counts 100,000 touched pages within 0.1%", () => {
    const command = [workload(), "touch", "100000"];
    const ours = byPmukit("page-faults", command).value;
    expect(ours).toBeGreaterThan(100_000);
    expect(Math.abs(ours / byPerf("page-faults", command) - 1)).toBeLessThan(0.001);
  });

  it("agrees on instructions within 2%, or that there are none to count", () => {
    const command = [workload(), "touch", "100000"];
    const [ours, theirs] = [byPmukit("instructions:u", command), byPerf("instructions:u", command)];
    if (Number.isNaN(theirs)) expect(ours).toMatchObject({ value: null, status: "missing" });
    else expect(Math.abs(ours.value - theirs)).toBeLessThanOrEqual(0.02 * theirs);
  });
});
