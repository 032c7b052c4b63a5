import { blockOffsets, blockState, blockWord, type Frame } from "../model/frame.js";
import { halvesOf, signedAt } from "../model/halves.js";
import type { Layout } from "../model/run.js";
import { type ChunkHead, decodeHead, headBytes, unpack } from "./chunk.js";
import { MalformedSamples, VarintReader } from "./varint.js";

/** In a block's first byte: its readings are not steps from the last ones. */
export const absoluteBit = 8;

/** Adds two halves to a word, modulo 2^64. */
function addTo(halves: Int32Array, word: number, low: number, high: number): void {
  const before = halves[2 * word] as number;
  const after = (before + low) | 0;
  const carry = ((before & low) | ((before | low) & ~after)) >>> 31;
  halves[2 * word] = after;
  halves[2 * word + 1] = ((halves[2 * word + 1] as number) + high + carry) | 0;
}

/** Turns the `S` chunks of one layout, given in order, into frames. All frames share their words. */
export class SampleDecoder {
  private readonly layout: Layout;
  private readonly offsets: Uint32Array;
  private readonly words: BigUint64Array;
  private readonly halves: Uint32Array;
  /** The same halves as small integers, which the engine adds fastest. */
  private readonly bits: Int32Array;
  /** For each block: whether it has a clock, and whether there is a reading to add steps to. */
  private readonly clocked: Uint8Array;
  private readonly anchored: Uint8Array;

  constructor(layout: Layout) {
    this.layout = layout;
    this.offsets = blockOffsets(layout);
    this.words = new BigUint64Array(this.offsets.at(-1) ?? 0);
    this.halves = halvesOf(this.words);
    this.bits = new Int32Array(this.words.buffer);
    this.clocked = Uint8Array.from(layout.blocks, (block) => (block.clock ? 1 : 0));
    this.anchored = new Uint8Array(layout.blocks.length);
  }

  /** Decodes whole chunks, heads included, that come from memory and so need no checking. */
  *decode(chunks: Uint8Array): Iterable<Frame> {
    let rest = Buffer.from(chunks.buffer, chunks.byteOffset, chunks.length);
    while (rest.length > 0) {
      const head = decodeHead(rest);
      const stored = rest.subarray(headBytes, headBytes + head.length);
      const payload = head.deflated ? unpack(head, stored) : stored;
      if (!payload) throw new MalformedSamples("A chunk does not inflate.");
      yield* this.decodePayload(head, payload);
      rest = rest.subarray(headBytes + head.length);
    }
  }

  /** Throws `MalformedSamples` where the bytes do not fit the layout. */
  *decodePayload(head: ChunkHead, payload: Uint8Array): Iterable<Frame> {
    if (head.key) this.anchored.fill(0);
    const reader = new VarintReader(payload);
    for (let sample = head.firstSample; !reader.done; sample++) {
      yield this.readSample(reader, sample);
    }
  }

  private readSample(reader: VarintReader, sample: number): Frame {
    reader.unsigned();
    const tick = reader.number;
    reader.unsigned();
    const { low, high, number: baseTimeNs } = reader;
    let earliestNs = Infinity;
    for (let block = 0; block < this.anchored.length; block++) {
      if (!this.readState(reader, block)) continue;
      const time = (this.offsets[block] as number) + blockWord.time;
      this.bits[2 * time] = low;
      this.bits[2 * time + 1] = high;
      this.readSteps(reader, block);
      earliestNs = Math.min(earliestNs, signedAt(this.halves, time));
    }
    const timeNs = earliestNs === Infinity ? baseTimeNs : earliestNs;
    return { layout: this.layout, sample, tick, timeNs, words: this.words };
  }

  /** Returns whether readings follow. */
  private readState(reader: VarintReader, block: number): boolean {
    const start = this.offsets[block] as number;
    const byte = reader.byte();
    const state = byte & ~absoluteBit;
    if (state > blockState.offline) throw new MalformedSamples("A block has an unknown state.");
    if (state < blockState.skipped && byte & absoluteBit) {
      this.bits.fill(0, 2 * start, 2 * (this.offsets[block + 1] as number));
      this.anchored[block] = 1;
    }
    this.bits[2 * (start + blockWord.state)] = state;
    if (state >= blockState.skipped) return false;
    if (!this.anchored[block]) throw new MalformedSamples("A step has no reading before it.");
    return true;
  }

  private readSteps(reader: VarintReader, block: number): void {
    const { bits } = this;
    const start = this.offsets[block] as number;
    const end = this.offsets[block + 1] as number;
    reader.signed();
    addTo(bits, start + blockWord.time, reader.low, reader.high);
    if (this.clocked[block]) {
      reader.signed();
      addTo(bits, start + blockWord.enabled, reader.low, reader.high);
      addTo(bits, start + blockWord.running, reader.low, reader.high);
      reader.signed();
      addTo(bits, start + blockWord.running, reader.low, reader.high);
    }
    for (let word = start + blockWord.head; word < end; word++) {
      reader.signed();
      addTo(bits, word, reader.low, reader.high);
    }
  }
}
