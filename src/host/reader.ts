import { addon } from "./addon.js";
import { blockTable, type KeepsUp, type NativeBlock } from "./block-table.js";

/** Reads blocks on the calling thread. */
export interface Reader extends KeepsUp {
  /** The frame that reads fill. */
  readonly words: BigUint64Array;
  readonly read: () => void;
  /** A read at a simulated machine's time. */
  readAt(timeNs: number): void;
  close(): void;
}

const nothing = (): void => {};

/** `origin` is `process.hrtime.bigint()` at the time that reads are stamped from. */
export function createReader(blocks: readonly NativeBlock[], origin: bigint): Reader {
  if (blocks.length === 0) {
    const words = new BigUint64Array(0);
    return { words, read: nothing, readAt: nothing, keepUp: nothing, close: nothing };
  }
  const read = addon().readerCreate(blockTable(blocks), origin);
  const { handle } = read;
  blocks.forEach((block, index) => {
    const members = "fields" in block ? undefined : block.ownMembers;
    if (members) addon().readerMap(handle, index, Int32Array.from(members));
  });
  return {
    words: new BigUint64Array(handle.buffer),
    read,
    readAt: (timeNs) => addon().readerPass(handle, timeNs, 0, 0),
    keepUp: (turn, timeNs = -1) => addon().readerPass(handle, timeNs, turn, 1),
    close: () => addon().readerClose(handle),
  };
}
