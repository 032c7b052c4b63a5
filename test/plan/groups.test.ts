import { describe, expect, it } from "vitest";
import {
  braces,
  core,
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
  withCounters,
} from "./fixtures.js";

const [a, b, c, d, e, f] = [core("a"), core("b"), core("c"), core("d"), core("e"), core("f")];
const cycles = core("cycles", { fixed: 1 });
const pinned = (name: string) => core(name, {}, { modifiers: { pinned: true } });
const coverages = (plan: ReturnType<typeof planOn>) => plan.groups.map((group) => group.coverage);

describe("software events", () => {
  it("share one group with tracepoints, apart from hardware and from other PMUs", () => {
    const tsc = event("tsc", encoding("tsc", "msr"));
    const events = loose(soft("cs"), a, soft("sched:x", "tracepoint", 2), tsc, soft("faults"));
    expect(namesIn(planOn(withCounters(4), events))).toEqual([
      ["cs", "sched:x", "faults"],
      ["a"],
      ["tsc"],
    ]);
  });

  it("stay separate counters when listed again, 64 to a group", () => {
    const plan = planOn(withCounters(4), loose(...range(10_000).map(() => soft("cs"))));
    expect(new Set(plan.events.flatMap((one) => one.counters)).size).toBe(10_000);
    expect(plan.groups.map((group) => group.counters.length)).toEqual([
      ...range(156).map(() => 64),
      16,
    ]);
  });

  it("keep repeated braces as they are, on every CPU", () => {
    const on = withCounters(4);
    const groups = range(64).map(() => braces(...range(8).map((at) => soft(`s${at}`))));
    const plan = planOn(on, groups, [], everyCpu(on));
    expect(plan.groups.map((group) => group.counters.length)).toEqual(range(64).map(() => 8));
    expect(plan.reads.length).toBe(128);
  });

  it("join a hardware group in braces, and bring their own type", () => {
    const plan = planOn(withCounters(1), [braces(a, event("tsc", encoding("tsc", "msr")))]);
    expect(namesIn(plan)).toEqual([["a", "tsc"]]);
    expect(plan.counters[1]?.encoding?.type).toBe(9);
  });
});

describe("metrics", () => {
  it("share counters with listed events and with each other", () => {
    const plan = planOn(withCounters(4), loose(b), [metric("x", [a, b]), metric("y", [b, c])]);
    expect(plan.counters.length).toBe(3);
    expect(plan.events.map((one) => one.name)).toEqual(["b"]);
    expect(plan.metrics[1]?.inputs.b).toEqual(plan.events[0]?.counters);
  });

  it("get a copy of an event that another group needs too", () => {
    const plan = planOn(withCounters(2), [], [metric("x", [a, b]), metric("y", [a, c])]);
    expect(namesIn(plan)).toEqual([
      ["a", "b"],
      ["a", "c"],
    ]);
    expect(plan.metrics.map((one) => one.inputs)).toEqual([
      { a: [0], b: [1] },
      { a: [2], c: [3] },
    ]);
  });

  it("use braces that hold all their events, and never add to them", () => {
    const plan = planOn(
      withCounters(8),
      [braces(a, b)],
      [metric("x", [b, a]), metric("y", [a, c])],
    );
    expect(namesIn(plan)).toEqual([
      ["a", "b"],
      ["a", "c"],
    ]);
    expect(plan.metrics[0]?.inputs).toEqual({ a: [0], b: [1] });
  });

  it("do not share an event with other modifiers", () => {
    const user = { ...core("a", {}, { modifiers: { excludeKernel: true } }), name: "a:u" };
    const plan = planOn(withCounters(4), loose(user), [metric("x", [a])]);
    expect(plan.counters.map(({ counter }) => counter.encoding)).toEqual([
      { type: "0x4", config: "0x61", excludeKernel: "0x1" },
      { type: "0x4", config: "0x61" },
    ]);
  });

  it("spend no counter if one input is absent", () => {
    const absent = { reason: "unsupported", detail: "no such thing here" } as const;
    const plan = planOn(withCounters(4), [], [metric("x", [a, { ...event("gone"), absent }])]);
    expect(plan.metrics[0]?.absent).toEqual(absent);
    expect(plan.groups).toEqual([]);
  });

  it("show a set's event once if the user listed it too", () => {
    const implied = { events: [soft("faults"), soft("switches")], together: false, implied: true };
    const plan = planOn(withCounters(4), [...loose({ ...soft("switches"), name: "cs" }), implied]);
    expect(plan.events).toEqual([
      { name: "cs", counters: [0] },
      { name: "faults", counters: [1], implied: true },
    ]);
  });

  it("are the only groups where the number of counters is unknown", () => {
    const metrics = [metric("x", [a, b]), metric("y", [c, d])];
    const plan = planOn(machine([pmu("cpu")]), loose(a, e, f), metrics);
    expect(namesIn(plan)).toEqual([["a", "b"], ["e"], ["f"], ["c", "d"]]);
    expect(plan.groups.every((group) => group.coverageUnknown)).toBe(true);
  });
});

describe("the NMI watchdog", () => {
  it("makes four events on four counters take turns", () => {
    expect(namesIn(planOn(withCounters(4), loose(a, b, c, d))).length).toBe(1);
    const plan = planOn(withCounters(4, [], true), loose(a, b, c, d));
    expect(namesIn(plan)).toEqual([["a", "b", "c"], ["d"]]);
    expect(coverages(plan)).toEqual([0.5, 0.5]);
  });

  it("is named when it alone keeps braces from fitting", () => {
    const on = withCounters(4, [], true);
    expect(() => planOn(on, [braces(a, b, c, d)])).toThrow(
      /\{a,b,c,d\} does not fit.*NMI watchdog/,
    );
    expect(() => planOn(on, [braces(a, b, c, d, e)])).toThrow(/: cpu has 4 general counters\.$/);
  });

  it("sits on the fixed cycle counter, and so competes with cycles only", () => {
    const on = withCounters(4, [0, 1, 2], true);
    expect(planOn(on, loose(a, b, c, d)).groups.length).toBe(1);
    expect(planOn(on, loose(cycles, a, b, c, d)).groups.length).toBe(2);
  });
});

describe("braces", () => {
  it("give way if they are weak, and say so", () => {
    const plan = planOn(withCounters(2), [{ ...braces(a, b, c), weak: true }]);
    expect(namesIn(plan)).toEqual([["a", "b"], ["c"]]);
    expect(plan.notes?.[0]).toMatch(/\{a,b,c\}.*split/);
  });

  it("lose an absent member and keep the rest", () => {
    const gone = { ...event("gone"), absent: { reason: "no-pmu", detail: "none" } as const };
    const plan = planOn(withCounters(2), [braces(gone, a, b)]);
    expect(namesIn(plan)).toEqual([["a", "b"]]);
    expect(plan.counters[plan.events[0]?.counters[0] ?? -1]?.counter.absent?.reason).toBe("no-pmu");
  });

  it("name the events that compete for one counter", () => {
    const group = braces(a, core("x", { general: [2] }), core("y", { general: [2] }));
    expect(() => planOn(withCounters(4), [group])).toThrow(/only some of them can count x, y/);
  });

  it("put pinned on the leader only", () => {
    const plan = planOn(withCounters(4), [braces(a, pinned("p"), pinned("q"))]);
    expect(plan.counters.map((one) => one.encoding?.modifiers)).toEqual([{ pinned: true }, {}, {}]);
  });
});

describe("top-down shares", () => {
  const slots = core("slots", { fixed: 3, general: [] });
  const share = (name: string) => core(name, { free: true, leader: slots.encodings[0] });
  const on = withCounters(2, [0, 1, 2, 3]);

  it("are led by slots, asked for or not", () => {
    expect(namesIn(planOn(on, loose(a, share("x"), share("y"))))).toEqual([
      ["slots", "a", "x", "y"],
    ]);
    expect(namesIn(planOn(on, loose(share("x"), slots)))).toEqual([["slots", "x"]]);
    expect(namesIn(planOn(on, [braces(a, share("x"), slots)]))).toEqual([["slots", "a", "x"]]);
    expect(namesIn(planOn(on, [braces(share("x"))]))).toEqual([["slots", "x"]]);
  });

  it("need a second group when listed twice", () => {
    const plan = planOn(on, loose(share("x"), share("x")));
    expect(namesIn(plan)).toEqual([
      ["slots", "x"],
      ["slots", "x"],
    ]);
  });
});

describe("expected coverage", () => {
  it("is whole for groups that fit side by side", () => {
    expect(coverages(planOn(withCounters(4), [braces(a, b), braces(c, d)]))).toEqual([1, 1]);
  });

  it("is two thirds for three groups of which two fit at once", () => {
    const plan = planOn(withCounters(4), [braces(a, b), braces(c, d), braces(e, f)]);
    expect(coverages(plan)).toEqual([2 / 3, 2 / 3, 2 / 3]);
  });

  it("leaves pinned events their counters", () => {
    const plan = planOn(withCounters(3), loose(pinned("p"), a, b, c));
    expect(namesIn(plan)).toEqual([["p"], ["a", "b"], ["c"]]);
    expect(coverages(plan)).toEqual([1, 0.5, 0.5]);
  });

  it("is shared out evenly among thousands of hardware events", () => {
    const plan = planOn(withCounters(4), loose(...range(10_000).map((at) => core(`e${at}`))));
    expect(coverages(plan)).toEqual(range(2500).map(() => 1 / 2500));
  });
});
