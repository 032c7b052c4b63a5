import { addon } from "./addon.js";
import { blockTable, type NativeBlock } from "./block-table.js";

/** Reads blocks on the calling thread. */
export interface Reader {
  /** The frame that `read` fills. */
  readonly words: BigUint64Array;
  readonly read: () => void;
  close(): void;
}

/** `origin` is `process.hrtime.bigint()` at the time that reads are stamped from. */
export function createReader(blocks: readonly NativeBlock[], origin: bigint): Reader {
  if (blocks.length === 0) return { words: new BigUint64Array(0), read() {}, close() {} };
  const read = addon().readerCreate(blockTable(blocks), origin);
  blocks.forEach(({ ownMembers }, index) => {
    if (ownMembers) addon().readerMap(read.handle, index, Int32Array.from(ownMembers));
  });
  return {
    words: new BigUint64Array(read.buffer),
    read,
    close: () => addon().readerClose(read.handle),
  };
}
