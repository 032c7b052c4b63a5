import type { NativeBlock } from "../host/block-table.js";
import type { Host } from "../host/host.js";
import type { Machine } from "../model/machine.js";
import type { Plan } from "../model/plan.js";
import type { Counter, Layout } from "../model/run.js";
import type { Absence } from "../model/value.js";
import { hasSensors, sensorDriver } from "./drivers.js";
import { laneChooser } from "./lanes.js";
import { openPerfEvents } from "./perf/perf-source.js";
import type { Drivers, Source } from "./source.js";

/** A plan's counters, opened but not yet counting. */
export interface OpenCounters {
  /** The plan's counters, with what opening them has shown to be absent or partial. */
  readonly counters: readonly Counter[];
  readonly layout: Layout;
  /** How to read each block of the layout. */
  readonly blocks: readonly NativeBlock[];
  /** Starts them. Those of a command start by themselves, when it does. */
  enable(): void;
  /** Hands shared counters to the groups of this turn. */
  rotate(turn: number): void;
  /** Can be called twice. */
  close(): void;
}

const targetEnded: Absence = {
  reason: "not-counted",
  detail: "the target ended before counters could be attached",
};

function countersAsOpened(plan: Plan, sources: readonly Source[]): Counter[] {
  const blocks = sources.flatMap((source) => source.blocks);
  const counted = new Set(blocks.flatMap(({ block }) => block.counters));
  const holes = sources.flatMap((source) => source.holes);
  const refusals = new Map(holes.map((hole) => [hole.counter, hole.absent]));
  const shortfalls = new Map(sources.flatMap((source) => [...(source.shortfalls ?? [])]));
  const maxRates = new Map(sources.flatMap((source) => [...(source.maxRates ?? [])]));
  return plan.counters.map(({ counter }, index) => {
    if (counter.absent) return counter;
    if (!counted.has(index)) return { ...counter, absent: refusals.get(index) ?? targetEnded };
    const [partial, maxRate] = [shortfalls.get(index), maxRates.get(index)];
    return { ...counter, ...(partial && { partial }), ...(maxRate && { maxRate }) };
  });
}

/** Last opened, first closed; one that fails does not keep the others open. */
function closeAll([first, ...rest]: readonly Source[]): void {
  try {
    if (rest.length > 0) closeAll(rest);
  } finally {
    first?.close?.();
  }
}

/** Lays sources' blocks out so that those of one sampler thread are neighbours. */
function combineSources(plan: Plan, sources: readonly Source[]): OpenCounters {
  const laneOf = laneChooser();
  const blocks = sources
    .flatMap((source) => source.blocks)
    .map(({ block, cpu, native }) => ({ block, native: { ...native, lane: laneOf(cpu) } }))
    .sort((a, b) => a.native.lane - b.native.lane);
  const counters = countersAsOpened(plan, sources);
  const holes = sources.flatMap((source) => source.holes);
  return {
    counters,
    layout: {
      blocks: blocks.map(({ block }, id) => ({ id, ...block })),
      holes: holes.filter(({ counter }) => !counters[counter]?.absent),
    },
    blocks: blocks.map(({ native }) => native),
    enable() {
      for (const source of sources) source.enable?.();
    },
    rotate(turn) {
      for (const source of sources) source.rotate?.(turn);
    },
    close: () => closeAll(sources),
  };
}

/** Opens each read with its PMU's driver. What is refused is absent, with the reason. */
export function openPlan(
  system: { readonly host: Host; readonly machine: Machine; readonly drivers?: Drivers },
  plan: Plan,
  commandPid?: number,
): OpenCounters {
  const driverOf = new Map(system.machine.pmus.map(({ name, driver }) => [name, driver]));
  const sources: Source[] = [];
  try {
    const names = new Set(plan.reads.map(({ pmu }) => driverOf.get(pmu)));
    if (hasSensors(plan)) names.add(sensorDriver);
    for (const name of names) {
      const driver = name === undefined ? openPerfEvents : system.drivers?.get(name);
      if (!driver) throw new Error(`The driver ${name} has not been loaded`);
      const reads = plan.reads.filter(({ pmu }) => driverOf.get(pmu) === name);
      sources.push(driver(system, { ...plan, reads }, commandPid));
    }
    return combineSources(plan, sources);
  } catch (error) {
    closeAll(sources);
    throw error;
  }
}
