import { describe, expect, it } from "vitest";
import {
  braces,
  cpu,
  encoding,
  event,
  everyCpu,
  loose,
  machine,
  metric,
  namesIn,
  planOn,
  pmu,
  range,
  soft,
} from "./fixtures.js";

describe("two kinds of core", () => {
  const counters = { general: 4, fixed: [] };
  const hybrid = machine(
    [
      pmu("cpu_core", { cpus: range(8), kind: "performance", counters }),
      pmu("cpu_atom", { cpus: range(8, 8), kind: "efficiency", counters, type: 10 }),
    ],
    { cpus: range(16).map((n) => cpu(n, { kind: n < 8 ? "performance" : "efficiency" })) },
  );
  const both = event("both", encoding("both", "cpu_core"), encoding("both", "cpu_atom"));
  const big = event("big", encoding("big", "cpu_core"));
  const onlyBig = "counted on performance cores only (CPUs 0-7)";

  it("count a task on each kind, as partners", () => {
    const plan = planOn(hybrid, loose(both));
    expect(plan.events[0]?.counters).toEqual([0, 1]);
    expect(plan.counters.map(({ counter }) => counter.partners)).toEqual([[1], [0]]);
    expect(plan.reads).toEqual([
      { group: 0, pmu: "cpu_core", type: 4, place: { kind: "performance" } },
      { group: 1, pmu: "cpu_atom", type: 10, place: { kind: "efficiency" } },
    ]);
  });

  it("say which CPUs an event of one kind covers", () => {
    expect(planOn(hybrid, loose(big)).counters[0]?.counter).toMatchObject({
      partners: [],
      partial: { detail: onlyBig },
    });
    const [whole] = planOn(hybrid, loose(big), [], everyCpu(hybrid)).counters;
    expect(whole?.counter.partial?.detail).toBe(onlyBig);
    expect(whole?.counter.partners).toBeUndefined();
  });

  it("leave nothing out when only that kind is measured, and all when it is not", () => {
    const on = (cpus: number[]) => planOn(hybrid, loose(big, both), [], { kind: "cpus", cpus });
    expect(on([0, 1]).counters.map(({ counter }) => counter.partial)).toEqual([
      undefined,
      undefined,
    ]);
    expect(on([12]).reads.map((read) => [read.pmu, read.cpu])).toEqual([["cpu_atom", 12]]);
    expect(on([12]).counters.at(-1)?.counter.absent?.detail).toMatch(/CPUs 0-7 only/);
  });

  it("make one group a kind of a user's braces", () => {
    const plan = planOn(hybrid, [braces(both, big, soft("cs"))]);
    expect(namesIn(plan)).toEqual([
      ["both", "big", "cs"],
      ["both", "cs"],
    ]);
    expect(plan.events.map((one) => one.counters)).toEqual([[0, 3], [1], [2, 4]]);
    expect(plan.notes).toBeUndefined();
  });

  it("count a metric of one kind on that kind alone", () => {
    const plan = planOn(hybrid, [], [metric("x", [both], { kind: "efficiency" })]);
    expect(plan.reads.map((read) => read.pmu)).toEqual(["cpu_atom"]);
    const onCpus = planOn(
      hybrid,
      [],
      [metric("x", [both], { kind: "efficiency" })],
      everyCpu(hybrid),
    );
    expect(onCpus.counters[0]?.counter.partial).toBeUndefined();
  });
});

describe("units outside the cores", () => {
  const channel = (number: number) =>
    pmu(`uncore_imc_${number}`, {
      type: 20 + number,
      role: "uncore",
      cpus: [0, 20],
      scope: "socket",
      position: { controller: 0, channel: number },
      counters: { general: 4, fixed: [] },
    });
  const server = (cpusPerNode: number, fields = {}) =>
    machine([channel(0), channel(1)], {
      cpus: range(40).map((n) =>
        cpu(n, { socket: Math.floor(n / 20), node: Math.floor(n / cpusPerNode) }),
      ),
      nodes: range(40 / cpusPerNode),
      ...fields,
    });
  const reads = event(
    "reads",
    encoding("reads", "uncore_imc", { pmus: ["uncore_imc_0", "uncore_imc_1"] }),
  );
  const placesOn = (on: ReturnType<typeof server>) =>
    planOn(on, loose(reads), [], everyCpu(on)).reads.map((read) => read.place);

  it("are read once a socket, and belong to no node where a socket has two", () => {
    expect(placesOn(server(10))).toEqual([
      { socket: 0, unit: "uncore_imc_0", controller: 0, channel: 0 },
      { socket: 1, unit: "uncore_imc_0", controller: 0, channel: 0 },
      { socket: 0, unit: "uncore_imc_1", controller: 0, channel: 1 },
      { socket: 1, unit: "uncore_imc_1", controller: 0, channel: 1 },
    ]);
  });

  it("belong to a socket's only node", () => {
    expect(placesOn(server(20)).map((place) => place.node)).toEqual([0, 1, 0, 1]);
  });

  it("belong to no node if another node's CPUs may just be offline", () => {
    const on = server(20, { offlineCpus: [40], nodes: [0, 1, 2] });
    expect(placesOn(on).some((place) => "node" in place)).toBe(false);
  });

  it("are read on their own CPU, for the sockets of the CPUs asked for", () => {
    const plan = planOn(server(10), loose(reads), [], { kind: "cpus", cpus: [33] });
    expect(plan.reads.map((read) => [read.type, read.cpu])).toEqual([
      [20, 20],
      [21, 20],
    ]);
  });

  it.each([{ kind: "command" }, { kind: "cgroup", cgroups: ["/a"], cpus: [0] }] as const)(
    "are not attributed to a $kind",
    (target) => {
      const plan = planOn(server(10), loose(reads), [], target);
      expect(plan.reads).toEqual([]);
      expect(plan.counters[0]?.counter.absent).toMatchObject({
        reason: "unsupported",
        remedy: expect.stringContaining("-a"),
      });
    },
  );

  it("leave braces that span PMUs, with a note", () => {
    const on = server(10);
    const plan = planOn(on, [braces(soft("cs"), reads)], [], everyCpu(on));
    expect(namesIn(plan)).toEqual([["cs"], ["reads"]]);
    expect(plan.notes?.[0]).toMatch(/cannot span PMUs/);
  });
});

it("reads each cgroup on each CPU, with the levels that are known", () => {
  const target = { kind: "cgroup", cgroups: ["/a", "/b"], cpus: [1] } as const;
  const { reads } = planOn(machine([]), loose(soft("cs")), [], target);
  expect(reads.map((read) => read.place)).toEqual([
    { cpu: 1, core: 1, socket: 0, node: 0, l3: 0, cgroup: "/a" },
    { cpu: 1, core: 1, socket: 0, node: 0, l3: 0, cgroup: "/b" },
  ]);
});
