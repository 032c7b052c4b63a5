import { blockOffsets, blockState, blockWord, type Frame } from "../model/frame.js";
import { halvesOf, signedAt, signedHalvesOf } from "../model/halves.js";
import type { Layout } from "../model/run.js";
import { type ChunkHead, decodeHead, headBytes, unpack } from "./chunk.js";
import { addTo, MalformedSamples, VarintReader } from "./varint.js";

/** In a block's first byte: its readings are not steps from the last ones. */
export const absoluteBit = 8;

/** Turns the `S` chunks of one layout, given in order, into frames. All frames share their words. */
export class SampleDecoder {
  private readonly layout: Layout;
  private readonly offsets: Uint32Array;
  private readonly words: BigUint64Array;
  private readonly halves: Uint32Array;
  private readonly bits: Int32Array;
  /** For each block: whether it has a clock, and whether there is a reading to add steps to. */
  private readonly clocked: Uint8Array;
  private readonly anchored: Uint8Array;

  constructor(layout: Layout) {
    this.layout = layout;
    this.offsets = blockOffsets(layout);
    this.words = new BigUint64Array(this.offsets.at(-1) ?? 0);
    this.halves = halvesOf(this.words);
    this.bits = signedHalvesOf(this.words);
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
    const tick = Number(reader.unsigned());
    const base = BigInt.asIntN(64, reader.unsigned());
    const [low, high] = [Number(BigInt.asIntN(32, base)) | 0, Number(base >> 32n) | 0];
    let earliestNs = Infinity;
    for (let block = 0; block < this.anchored.length; block++) {
      if (!this.readState(reader, block)) continue;
      const time = (this.offsets[block] as number) + blockWord.time;
      this.bits[2 * time] = low;
      this.bits[2 * time + 1] = high;
      this.readSteps(reader, block);
      earliestNs = Math.min(earliestNs, signedAt(this.halves, time));
    }
    const timeNs = earliestNs === Infinity ? Number(base) : earliestNs;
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
    if (!this.clocked[block]) {
      reader.addSteps(bits, start + blockWord.time, start + blockWord.time + 1);
      reader.addSteps(bits, start + blockWord.head, end);
      return;
    }
    // Time running is coded as its distance from time enabled, so it is held that way meanwhile.
    const enabled = 2 * (start + blockWord.enabled);
    const running = start + blockWord.running;
    const low = bits[enabled] as number;
    addTo(bits, running, (0 - low) | 0, (~(bits[enabled + 1] as number) + (low === 0 ? 1 : 0)) | 0);
    reader.addSteps(bits, start + blockWord.time, end);
    addTo(bits, running, bits[enabled] as number, bits[enabled + 1] as number);
  }
}
