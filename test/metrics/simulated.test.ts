import { expect, it } from "vitest";
import { pmukit } from "../support/cli.js";

function values(machine: string, ...flags: string[]): any[] {
  const { stdout, stderr } = pmukit([
    "stat",
    "--simulate",
    machine,
    "-a",
    "--duration",
    "1s",
    "--json",
    ...flags,
  ]);
  expect(stdout, stderr).not.toBe("");
  return JSON.parse(stdout).values;
}

it("shows per core a metric that needs both threads, and the others per CPU", () => {
  const all = values("skx96", "-m", "retiring,ipc", "--per", "cpu");
  const levels = (metric: string) =>
    all.filter(({ name }) => name === metric).map(({ where }) => Object.keys(where).join());
  expect(levels("retiring")).toEqual(Array(48).fill("core"));
  expect(levels("ipc")).toEqual(Array(96).fill("cpu"));
});

it("does not call a metric for one kind of core partial for leaving the other out", () => {
  expect(values("hybrid", "-m", "retiring", "-e", "TOPDOWN_RETIRING.ALL")).toMatchObject([
    { name: "TOPDOWN_RETIRING.ALL", status: "partial" },
    { where: { kind: "performance" }, status: "exact" },
    { where: { kind: "efficiency" }, status: "exact" },
  ]);
});
