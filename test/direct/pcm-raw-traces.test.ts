import { expect, it } from "vitest";
import type { Counts } from "../../src/api/index.js";
import { describeWith, sharedData } from "../support/needs.js";
import { msr, rig } from "./rig.js";
import { printed, programmed, requestOf, successfulTraces } from "./traces.js";

/** pcm-raw is at fault in these, so each has a test of its own below. */
const faulty = ["skx-cha-named-default", "skx-frontend-latency"];

/** perf_event cannot set a filter for an event that uses none, which only the mock's counts show. */
const inexpressible: Record<string, string> = {
  "skx-groups-two": "UNC_CHA_CLOCKTICKS",
  "skx-groups-two-ext": "UNC_CHA_CLOCKTICKS",
};

/** pcm-raw drops or mangles the name of a unit's fixed counter. */
const ourLabel = (label: string) =>
  ({ UncoreClocks: "UCLK", DRAMClocksDCLK: "DCLK", DRAMClocks: "DCLK" })[label] ?? label;

/** An event's numbers in pcm-raw's order: by CPU, or by socket and then unit. */
function numbersOf(counts: Counts, label: string) {
  const valuesIn = (parts: Counts[]) =>
    parts
      .flatMap((part) => [...part].find(({ name }) => name === ourLabel(label)) ?? [])
      .filter(({ value }) => value !== null)
      .map(({ count, value }) => count ?? BigInt(value!));
  const sockets = counts.by("socket");
  const splits = [counts.by("cpu"), sockets.flatMap((socket) => socket.by("unit")), sockets];
  return splits.map(valuesIn).find((numbers) => numbers.length > 0);
}

/** Runs a trace's request for a second, and notes every value that a control holds meanwhile. */
async function replay(trace: string, access: "direct" | "kernel" = "direct", suffix = "") {
  const { machine: name, events, options } = requestOf(trace);
  const { machine, faults, count } = await rig(name + suffix);
  const before = faults.controls();
  const held = new Map<string, Set<bigint>>();
  const counts = await count(events, { ...options, access }, () => {
    for (let turn = 0; turn < 10; turn++) {
      for (const [register, value] of Object.entries(turn < 2 ? faults.controls() : {})) {
        if (value !== before[register])
          held.set(register, (held.get(register) ?? new Set()).add(value));
      }
      machine.advance("100ms");
    }
  });
  expect(faults.controls()).toEqual(before);
  return { counts, held };
}

/** Which counter an event is on does not matter, so a box's counter controls are one set. */
function stateOf(trace: string, held: Map<string, Set<bigint>>) {
  const labels = new Map<string, string>();
  const [theirs, ours] = [new Set<string>(), new Set<string>()];
  for (const { place, address, label, value } of programmed(trace)) {
    if (/box_ctl|global_ct/.test(label)) labels.set(`${place} ${address}`, "");
    else {
      const role = `${place} ${label.replace(/(ctl|perfevtsel)\d$/, "$1")}`;
      labels.set(`${place} ${address}`, role);
      if (value) theirs.add(`${role} ${value.toString(16)}`);
    }
  }
  for (const [register, values] of held) {
    const role = labels.get(register) ?? register.replace(/0x18[6-9]$/, "perfevtsel");
    for (const value of role ? values : []) ours.add(`${role} ${value.toString(16)}`);
  }
  // pcm-raw also enables the counters that nobody asked for.
  const spare = (entry: string) => /(\.ctl|fixed_ctl) 400000$|fixed_ctr_ctrl 333$/.test(entry);
  // It gives an event file's groups a second each, with 0x3 for the second. Here they fit at once.
  const merged = (entry: string) => trace.includes("groups-two") && entry.endsWith("ctr_ctrl 3");
  const needed = [...theirs].filter((entry) => ours.has(entry) || !(spare(entry) || merged(entry)));
  return { ours: [...ours].sort(), theirs: needed.sort() };
}

describeWith([sharedData], "pcm-raw's requests", () => {
  const traces = successfulTraces().filter((trace) => !faulty.includes(trace));

  it("are all here", () => expect(traces).toHaveLength(29));

  it.each(traces)("%s programs the same registers and gives the same counts", async (trace) => {
    const { counts, held } = await replay(trace, "direct", "+noperf");
    const { ours, theirs } = stateOf(trace, held);
    expect(ours).toEqual(theirs);
    expect(printed(trace).size).toBeGreaterThan(0);
    for (const [label, numbers] of printed(trace)) {
      expect(numbersOf(counts, label), label).toEqual(numbers);
    }
  });

  // Nor can it keep a lone instructions event off the fixed counter, as skx-watchdog does.
  it.each(traces.filter((trace) => trace !== "skx-watchdog"))(
    "%s gives the same counts through the kernel",
    async (trace) => {
      const { counts } = await replay(trace, "kernel");
      for (const [label, numbers] of printed(trace)) {
        if (inexpressible[trace] !== label)
          expect(numbersOf(counts, label), label).toEqual(numbers);
      }
    },
  );

  it("skx-wrap has the first interval's counts in those where pcm-raw prints 1.8e19", async () => {
    const { machine: name, events } = requestOf("skx-wrap");
    const { machine, open } = await rig(name);
    const monitor = await open(events);
    for (let second = 0; second < 4; second++) {
      const before = monitor.read();
      machine.advance("1s");
      const counts = monitor.read().since(before);
      for (const [label, numbers] of printed("skx-wrap")) {
        expect(numbersOf(counts, label), label).toEqual(numbers);
        expect(counts.get(label).status).toBe("exact");
      }
    }
  });

  it("skx-cha-named-default gets the list's opcode filter, and a lookup of some states", async () => {
    const { held } = await replay("skx-cha-named-default");
    expect([...held.get("msr 0 0xe06")!]).toEqual([0x40433n]);
    const [states] = held.get("msr 0 0xe05")!;
    expect(states! & 0x7fe0000n).toBe(states);
    expect((states! >> 21n) & 7n, "shared, exclusive and modified lines").toBe(7n);
  });

  it("skx-frontend-latency lets the two events that must be alone take turns", async () => {
    const { machine: name, events, options } = requestOf("skx-frontend-latency");
    const { machine, count, read } = await rig(name);
    const turns = new Set<string>();
    const counts = await count(events, options, () => {
      for (let turn = 0; turn < 10; turn++) {
        const selects = [0x186, 0x187, 0x188, 0x189].map((address) => read(msr(5, address)));
        turns.add(
          selects
            .filter(Boolean)
            .map((select) => select.toString(16))
            .join(),
        );
        machine.advance("100ms");
      }
    });
    expect([...turns]).toEqual(["4301c6", "4301cd"]);
    for (const [label, numbers] of printed("skx-frontend-latency")) {
      expect(counts.get(label)).toMatchObject({ status: "estimated", coverage: 0.5 });
      expect(numbersOf(counts, label)).toEqual(numbers);
    }
  });

  it.each([
    "skx-busy",
    "skx-too-many",
    "skx-counter-constraint",
    "skx-groups-split-named",
    "skx-core-amt",
    "hsx-core-named",
  ])("%s, which pcm-raw refused, is counted", async (trace) => {
    const { machine, events, options } = requestOf(trace);
    const { count } = await rig(machine);
    const eventPath = machine === "hsx16" ? undefined : options.eventPath;
    const values = [...(await count(events, { ...options, eventPath }))];
    expect(values.length).toBeGreaterThan(0);
    for (const { value, status } of values) {
      expect(value).toBeGreaterThan(0);
      expect(status).toMatch(/exact|estimated/);
    }
  });
});
