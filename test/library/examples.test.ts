import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { expect, it } from "vitest";
import { repository } from "../support/needs.js";

function run(example: string, machine: string, access = "kernel") {
  const env = { ...process.env, PMUKIT_SIMULATE: machine, PMUKIT_ACCESS: access };
  const path = join(repository, "examples", example);
  return spawnSync(process.execPath, [path], { env, encoding: "utf8" });
}

const numbers = (text: string, pattern: RegExp) => [...text.matchAll(pattern)].map(([, n]) => +n!);
const sum = (terms: number[]) => terms.reduce((a, b) => a + b);

it.each([
  ["demo", "kernel", 12],
  ["icx+bare", "direct", 8],
])("shows the bandwidth of each channel on %s with %s access", (machine, access, channels) => {
  const { status, stdout, stderr } = run("channel-bandwidth.mjs", machine, access);
  expect({ status, stderr }).toEqual({ status: 0, stderr: "" });
  expect(stdout).toMatch(/^SIMULATED/);
  const parts = numbers(stdout, /^ {2}\S.* read +([\d.]+) GB\/s/gm);
  expect(parts).toHaveLength(channels);
  expect(Math.min(...parts)).toBeGreaterThan(0);
  expect(sum(parts)).toBeCloseTo(sum(numbers(stdout, /^socket \d +read +([\d.]+) GB\/s/gm)), 0);
});

it("shows a function's FLOP/s", () => {
  const { status, stdout, stderr } = run("flops.mjs", "icx");
  expect({ status, stderr }).toEqual({ status: 0, stderr: "" });
  expect(stdout).toMatch(/^SIMULATED/);
  expect(numbers(stdout, /^counted +([\d.]+) GFLOP\/s/gm)[0]).toBeGreaterThan(0);
});

it.each(["channel-bandwidth.mjs", "flops.mjs"])("%s says what to do without counters", (name) => {
  const { status, stdout, stderr } = run(name, "skx16+noperf");
  expect({ status, stdout }).toEqual({ status: 1, stdout: "" });
  expect(stderr).toMatch(/Cannot count .*PMU.*\n.+\n.*set PMUKIT_SIMULATE=demo\.\n$/);
});
