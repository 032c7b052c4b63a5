import type { Address } from "./host.js";

/** One block as the native code reads it. */
export interface NativeBlock extends Address {
  readonly values: number;
  /** The CPU that its sampler thread runs on, or -1 for any. Neighbours that agree share a thread. */
  readonly lane: number;
  /** The descriptor of each member, if the opening thread may read them without a system call. */
  readonly ownMembers?: readonly number[];
}

/** The table that native/binding/arguments.c reads. */
export function blockTable(blocks: readonly NativeBlock[]): Float64Array {
  return Float64Array.from(
    blocks.flatMap(({ fd, offset, values, lane }) => [fd, offset, values, lane]),
  );
}
