import { blockOffsets, blockState, blockWord, type Frame } from "../model/frame.js";
import type { Place } from "../model/place.js";
import type { Block, Counter, Layout, RunHeader } from "../model/run.js";

/**
 * One series, for formats that have nothing but a number for each reading: no times, no states.
 * What those would have told is worked into `total`, and said through `onCaveat`.
 */
export class Reading {
  /** The word in the frame. Undefined: it was not read. */
  raw: bigint | undefined;
  /** A level, or a count that never wraps or falls and is scaled up for multiplexing. */
  total: bigint | undefined;
  /** What was done to the last step to keep `total` sound. */
  treatment: "scaled" | "dropped" | undefined;
  /** Where its block starts in a frame, and its place among the block's values. */
  start = 0;
  private last:
    | { raw: bigint; total: bigint; time: bigint; enabled: bigint; running: bigint }
    | undefined;

  constructor(
    readonly counter: Counter,
    readonly index: number,
    readonly block: Block,
    readonly position: number,
  ) {}

  get place(): Place {
    return this.block.place;
  }

  take(words: BigUint64Array): void {
    const word = (offset: number): bigint => words[this.start + offset] as bigint;
    const state = Number(word(blockWord.state));
    this.raw = this.total = this.treatment = undefined;
    if (state === blockState.offline && this.last) this.last.time = -1n;
    if (state >= blockState.skipped) return;
    const raw = word(blockWord.head + this.position);
    const { gauge, bitSet, width = 64, maxRate = Infinity, partners, prescaled } = this.counter;
    this.raw = this.total = gauge && !bitSet ? BigInt.asIntN(64, raw) : raw;
    if (gauge || bitSet) return;
    const [time, enabled, running] = [
      word(blockWord.time),
      word(blockWord.enabled),
      word(blockWord.running),
    ];
    const { last = { raw, total: raw, time, enabled, running } } = this;
    const [on, counted] = [enabled - last.enabled, running - last.running];
    if (on > 0n && counted === 0n && !partners) {
      // The next step that it runs in will stand for this time too.
      this.total = undefined;
      return;
    }
    let step = BigInt.asIntN(64, BigInt.asUintN(width, raw - last.raw));
    const possible =
      step >= 0n && Number(step) <= maxRate * (Number(time - last.time) / 1e9 + 0.001);
    if (this.last && (!possible || state === blockState.disturbed || last.time < 0n)) {
      [step, this.treatment] = [0n, "dropped"];
    } else if (counted < on && !partners) {
      [step, this.treatment] = [prescaled ? step : (step * on) / counted, "scaled"];
    }
    this.total = last.total + step;
    this.last = { raw, total: this.total, time, enabled, running };
  }
}

/** Follows every series of a run from frame to frame. */
export class Readings {
  all: readonly Reading[] = [];
  private layout: Layout | undefined;

  constructor(private readonly header: RunHeader) {}

  /** Returns whether the series have changed. */
  adopt(layout: Layout): boolean {
    if (layout === this.layout) return false;
    const key = (block: Block, index: number): string => `${block.id} ${index}`;
    const before = new Map(this.all.map((one) => [key(one.block, one.index), one]));
    const offsets = blockOffsets(layout);
    this.layout = layout;
    this.all = layout.blocks.flatMap((block, at) =>
      block.counters.map((index, position) => {
        const known = before.get(key(block, index));
        const counter = this.header.counters[index] as Counter;
        const reading =
          known?.position === position ? known : new Reading(counter, index, block, position);
        reading.start = offsets[at] as number;
        return reading;
      }),
    );
    return true;
  }

  take({ words }: Frame): void {
    for (const reading of this.all) reading.take(words);
  }
}

/** An event can be in several groups. Returns whether a counter is not the first of its copies. */
export function spareCopies({ counters }: RunHeader): (reading: Reading) => boolean {
  const firsts = new Map<string, number>();
  return ({ index, place }) => {
    const { name, pmu } = counters[index] as Counter;
    const key = JSON.stringify([name, pmu, place]);
    if (!firsts.has(key)) firsts.set(key, index);
    return firsts.get(key) !== index;
  };
}
