import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { bench, cycles, type Event, instructions, on, task, wholeCpu } from "./bench.js";

const raw = (...configs: number[]) => configs.map((config) => on("cpu", config));
const four = raw(0xc4, 0xc5, 0x10e, 0x2c2);
const offcore = (mask: bigint) => on("cpu", 0x1b7, { config1: mask });
const tor = (filter: bigint) => on("uncore_cha_0", 0x2135, { config1: filter << 32n });

describe("opening events on a simulated kernel", () => {
  it.each<[string, string, string, Event[], object?]>([
    ["an unknown type", "skx16", "ENOENT", [on("cpu", 1, { type: 999 })]],
    ["a generic event that the core lacks", "skx16", "ENOENT", [on("generic", 7)]],
    ["an unknown software event", "skx16", "ENOENT", [on("software", 99)]],
    ["five general events", "skx16", "EINVAL", [...four, ...raw(0x19c)]],
    [
      "five events for the first four counters",
      "icx",
      "EINVAL",
      raw(0x1d1, 0x2d1, 0x4d1, 0x8d1, 0x10d1),
    ],
    [
      "two occupancies for counter 0",
      "skx16",
      "EINVAL",
      [on("uncore_cha_0", 0x2136), on("uncore_cha_0", 0x1136)],
    ],
    ["three offcore masks", "skx16", "EINVAL", [offcore(1n), offcore(2n), offcore(4n)]],
    ["two values for one filter", "skx16", "EINVAL", [tor(0x40431n), tor(0x40432n)]],
    [
      "a wide AMD event beside five others",
      "zen4",
      "EINVAL",
      raw(0x1f03, 0xc0, 0xc1, 0xc2, 0xc3, 0x76),
    ],
    ["core and uncore together", "skx16", "EINVAL", [cycles, on("uncore_imc_0", 0x304)]],
    [
      "two channels together",
      "skx16",
      "EINVAL",
      [on("uncore_imc_0", 0x304), on("uncore_imc_1", 0x304)],
    ],
    [
      "both kinds of core together",
      "hybrid",
      "EINVAL",
      [on("cpu_core", 0xc0), on("cpu_atom", 0xc0)],
      task,
    ],
    ["a core PMU on the other kind of core", "hybrid", "ENOENT", [on("cpu_atom", 0xc0)]],
    ["a mode on uncore", "skx16", "EINVAL", [on("uncore_imc_0", 0x304, { excludeGuest: true })]],
    ["a mode on msr", "skx16", "EINVAL", [on("msr", 0, { excludeKernel: true })]],
    ["a task on uncore", "skx16", "EINVAL", [on("uncore_imc_0", 0x304)], { pid: 7, cpu: 0 }],
    ["a clock that the unit lacks", "skx16", "EINVAL", [on("uncore_cha_0", 0xff)]],
    ["a share without slots", "icx", "EINVAL", raw(0x8000)],
    ["a share whose slots do not lead", "icx", "EINVAL", raw(0x3c, 0x400, 0x8000)],
    ["a pinned member", "skx16", "EINVAL", [cycles, { ...instructions, pinned: true }]],
    ["a CPU that is not there", "skx16", "EINVAL", [cycles], wholeCpu(16)],
    ["neither a task nor a CPU", "skx16", "EINVAL", [cycles], wholeCpu(-1)],
  ])("refuses %s", (_, machine, errno, events, scope) => {
    expect(bench(machine).tryGroup(events, scope as any)).toBe(errno);
  });

  it.each<[string, string, Event[]]>([
    [
      "every counter and a software event",
      "skx16",
      [on("software", 0), ...four, cycles, instructions, ...raw(0x300)],
    ],
    [
      "a limited event after one that took its counter",
      "skx16",
      [0x84, 0x85, 0xc0, 0xc5].map((code) => on("uncore_iio_0", code)),
    ],
    ["three offcore events with two masks", "skx16", [offcore(1n), offcore(2n), offcore(1n)]],
  ])("runs %s", (_, machine, events) => {
    const { group, runFor } = bench(machine);
    const opened = group(events);
    runFor(1);
    expect(opened.read()).toMatchObject({ members: events.length, enabled: 1e9, running: 1e9 });
    expect(opened.read().values).not.toContain(0);
  });
});

describe("scheduling on a simulated kernel", () => {
  it("gives three full groups a third of the time each, at the same rate", () => {
    const { group, runFor } = bench("skx16");
    const groups = [group(four), group(four), group(four)];
    const elsewhere = group(four, wholeCpu(1));
    runFor(3);
    // Control 0x4300c4 has the signature 196 + 5 x 67, which is the count in 10 microseconds.
    for (const { read } of groups)
      expect(read()).toMatchObject({ enabled: 3e9, running: 1e9, values: { 0: 53_100_000 } });
    expect(elsewhere.read().running).toBe(3e9);
  });

  it.each([
    ["skx16+watchdog", [cycles, ...four]],
    ["zen4+watchdog", raw(0xc0, 0xc1, 0xc2, 0xc3, 0x76, 0xa9)],
    ["skx16+busy", four],
  ])("on %s opens a group that needs the held counter, and never runs it", (name, events) => {
    const { group, runFor } = bench(name);
    const [full, smaller] = [group(events), group(events.slice(0, -1), wholeCpu(1))];
    runFor(1);
    expect(full.read()).toMatchObject({ enabled: 1e9, running: 0, values: events.map(() => 0) });
    expect(smaller.read().running).toBe(1e9);
  });

  it("keeps a pinned group on, and makes one without room unreadable", () => {
    const { group, runFor } = bench("skx16");
    const pinned = [{ ...four[0]!, pinned: true }, ...four.slice(1)];
    const [flexible, first, second] = [group(four), group(pinned), group(pinned)];
    runFor(1);
    expect([flexible.read().running, first.read().running, second.read().members]).toEqual([
      0, 1e9, 0,
    ]);
  });

  it("counts from enabling, and hands counters on at closing", () => {
    const { host, group, runFor } = bench("skx16");
    const rival = group(four, task);
    const late = group([{ ...four[0]!, disabled: true, enableOnExec: true }], task);
    runFor(1);
    expect(late.read().enabled).toBe(0);
    host.perf.enable(late.handles[0]!);
    runFor(1);
    for (const handle of rival.handles) host.perf.close(handle);
    runFor(1);
    expect(late.read()).toMatchObject({ enabled: 2e9, running: 1.5e9 });
  });

  it("counts a task on each kind of core only while it is there", () => {
    const { group, runFor, typeOf } = bench("hybrid");
    const onAtom = on("generic", (BigInt(typeOf("cpu_atom")) << 32n) | 1n);
    const groups = [group([instructions], task), group([onAtom], task)];
    runFor(1);
    const [big, small] = groups.map(({ read }) => read());
    expect([big!.enabled, small!.enabled, big!.running + small!.running]).toEqual([1e9, 1e9, 1e9]);
    expect(Math.min(big!.running, small!.running)).toBeGreaterThan(0.25e9);
  });

  it.each(["icx", "spr"])("sorts all of %s's slots into four shares", (name) => {
    const { group, runFor } = bench(name);
    const topdown = group(raw(0x400, 0x8000, 0x8100, 0x8200, 0x8300));
    runFor(1);
    const [slots, ...shares] = topdown.read().values;
    expect(shares.reduce((sum, share) => sum + share) / slots!).toBeCloseTo(1, 8);
  });
});

describe("a simulated clock", () => {
  it("gives the same readings however the time is cut into steps", () => {
    const readingsAfter = (timesNs: number[]) => {
      const { group, clock } = bench("demo");
      const groups = [group(four), group([cycles, ...four]), group(four), group([on("power", 2)])];
      for (const timeNs of timesNs) clock.advanceTo(timeNs);
      return groups.map(({ words }) => words());
    };
    const times = fc.array(fc.oneof(fc.nat(2e6), fc.integer({ min: 0, max: 4e12 })), {
      minLength: 2,
      maxLength: 6,
    });
    fc.assert(
      fc.property(times, (timesNs) => {
        const ascending = timesNs.toSorted((a, b) => a - b);
        expect(readingsAfter(ascending)).toEqual(readingsAfter(ascending.slice(-1)));
      }),
      { numRuns: 20 },
    );
  });

  it("is exact for 100 microseconds and for 4,000 seconds of a fast machine", () => {
    const { group, clock } = bench("skx16+fast");
    const counter = group([instructions], wholeCpu(7));
    clock.advanceTo(100_000);
    expect(counter.words()[3]).toBe(3_000_007n * 6_000n);
    clock.advanceTo(4000e9);
    expect(counter.words()[3]).toBe(3_000_007n * 60_000n * 4_000_000n);
  });

  it("goes neither back nor beyond what it can count", () => {
    const { clock } = bench("skx16");
    clock.advanceTo(5);
    clock.advanceTo(3);
    expect(clock.nowNs()).toBe(5);
    expect(() => clock.advanceTo(Number.NaN)).toThrow(/cannot run until/);
  });
});
