import type { NativeFields, NativeGroup } from "../host/block-table.js";
import type { Host } from "../host/host.js";
import type { Machine } from "../model/machine.js";
import type { Plan } from "../model/plan.js";
import type { Block, Hole } from "../model/run.js";
import type { Shortfall } from "../model/value.js";

/** A block, and how to read it. */
export interface SourceBlock {
  readonly block: Omit<Block, "id">;
  /** The CPU on which it is cheapest to read, or -1. */
  readonly cpu: number;
  readonly native: NativeGroup | NativeFields;
}

/** What one way of counting has opened of a plan. */
export interface Source {
  readonly blocks: readonly SourceBlock[];
  /** Where it could not. A counter with holes and no series at all becomes absent. */
  readonly holes: readonly Hole[];
  /** What counters leave out, by their index. */
  readonly shortfalls?: ReadonlyMap<number, Shortfall>;
  /** `Counter.maxRate`, by index, where the source knows one. */
  readonly maxRates?: ReadonlyMap<number, number>;
  /** Starts counting, with turn 0 if groups take turns. */
  enable?(): void;
  /** Hands shared counters to the groups of this turn. No block that takes turns counts meanwhile. */
  rotate?(turn: number): void;
  /** Puts back what it changed. It may be called twice, and without `enable`. */
  close?(): void;
}

/** Opens `plan.reads`, which are only those on its own PMUs. On an error it leaves nothing open. */
export type Driver = (
  system: { readonly host: Host; readonly machine: Machine },
  plan: Plan,
  commandPid?: number,
) => Source;

/** By the name in `Pmu.driver`. */
export type Drivers = ReadonlyMap<string, Driver>;
