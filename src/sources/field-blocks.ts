import type { Field } from "../host/field.js";
import type { Place } from "../model/place.js";

/** Registers or sysfs files that are read one after another, at one place, as one block. */
export interface FieldBlock {
  readonly place: Place;
  /** The CPU to read on, so that an MSR needs no interrupt; -1 if any will do. */
  readonly cpu: number;
  /** Each value, with its index in `Plan.counters`. One that fails fails the block: probe first. */
  readonly values: readonly { readonly counter: number; readonly field: Field }[];
  /** Controls to read with every sample. While one differs, the block's steps are `disturbed`. */
  readonly guards?: readonly { readonly field: Field; readonly expected: bigint }[];
  /** The shortest time in which one of its counters can wrap. It is read at least thrice as often. */
  readonly wrapNs?: number;
  /** It counts only in the turns whose number, divided by `of`, leaves `turn`. */
  readonly rotation?: { readonly turn: number; readonly of: number };
}
