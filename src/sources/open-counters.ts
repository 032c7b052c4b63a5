import type { NativeBlock } from "../host/block-table.js";
import type { Counter, Layout } from "../model/run.js";

/** Counters that a source has opened, not yet counting. */
export interface OpenCounters {
  /** The plan's counters, with what opening them has shown to be absent or partial. */
  readonly counters: readonly Counter[];
  readonly layout: Layout;
  /** How to read each block of the layout. */
  readonly blocks: readonly NativeBlock[];
  /** Starts them. Those of a command start by themselves, when it does. */
  enable(): void;
  /** Can be called twice. */
  close(): void;
}
