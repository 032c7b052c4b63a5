import { blockState, blockWord } from "../model/frame.js";
import { highUnit } from "../model/halves.js";
import type { Block, Counter } from "../model/run.js";
import type { Absence } from "../model/value.js";
import { faults } from "./faults.js";
import { Series, type Term } from "./series.js";
import { type Step, Times } from "./step.js";

/** The frame that is being added. */
export interface Moment {
  readonly sample: number;
  readonly timeNs: number;
  /** The time of the frame that the sums start from. Undefined: this is that frame. */
  readonly startNs: number | undefined;
  /** Samples before it were lost. */
  readonly leap: boolean;
}

/** A thread can be held up between a read and its stamp, but hardly for longer than this. */
const longestHoldUpNs = 200e6;

/** Follows one block from reading to reading. Its `Step` fields describe the latest. */
export class Track implements Step {
  readonly block: Block;
  readonly series: readonly Series[];
  /** Where the block starts among the halves of the current layout's frames. */
  at = 0;

  sample = 0;
  state: number = blockState.skipped;
  enabledNs = 0;
  runningNs = 0;
  spanNs = 0;
  windowNs = 0;
  leap = false;
  ordinary = false;

  /** The halves of the latest reading, up to its values. */
  private readonly last = new Int32Array(2 * blockWord.head);
  /** The time of the frame that `last` came from. NaN: there is no reading to count from. */
  private lastFrameNs = Number.NaN;
  private stepped = false;
  private times = new Times();
  /** Time that passed on the stamps, but not on a `wall` clock. */
  private stoppedNs = 0;
  /** Why there is no reading in the latest frame. */
  private unread: Absence | undefined;
  /** Why part of the window is lost for good. */
  private gap: Absence | undefined;

  constructor(block: Block, counters: readonly Counter[]) {
    this.block = block;
    this.series = block.counters.map((index) => new Series(counters[index] as Counter));
  }

  restart(): void {
    this.times = new Times();
    this.gap = undefined;
    this.stoppedNs = 0;
    for (const series of this.series) series.restart();
  }

  /** Keeps the sums, but counts nothing up to the next reading. */
  pause(): void {
    this.gap ??= this.unread;
    this.lastFrameNs = Number.NaN;
  }

  /** Works out the step's times. All blocks do this before any counts, which need their partners'. */
  time(halves: Int32Array, moment: Moment): void {
    this.state = halves[this.at + 2 * blockWord.state] as number;
    this.enabledNs = this.runningNs = 0;
    this.stepped = this.state < blockState.skipped && !Number.isNaN(this.lastFrameNs);
    if (!this.stepped) return;
    this.sample = moment.sample;
    this.leap = moment.leap;
    this.windowNs = moment.timeNs - Math.max(this.lastFrameNs, moment.startNs ?? 0);
    this.spanNs = this.stepOf(halves, blockWord.time);
    if (this.block.clock) this.readClock(halves);
    this.ordinary =
      this.state <= blockState.verified && !this.leap && this.runningNs === this.enabledNs;
  }

  private stepOf(halves: Int32Array, word: number): number {
    const { last, at } = this;
    const low = ((halves[at + 2 * word] as number) >>> 0) - ((last[2 * word] as number) >>> 0);
    const high = ((halves[at + 2 * word + 1] as number) - (last[2 * word + 1] as number)) | 0;
    return low + high * highUnit;
  }

  private readClock(halves: Int32Array): void {
    const enabledNs = this.stepOf(halves, blockWord.enabled);
    const runningNs = this.stepOf(halves, blockWord.running);
    if (enabledNs < 0 || runningNs < 0) this.state = blockState.disturbed;
    if (this.state === blockState.disturbed) return;
    this.enabledNs = enabledNs;
    this.runningNs = runningNs;
    if (this.block.clock !== "wall") return;
    if (enabledNs === 0 && this.spanNs > 0) {
      this.stepped = false;
      this.gap ??= faults.offline;
      return;
    }
    this.stoppedNs += this.spanNs - enabledNs;
    // The kernel takes its times together with the counts, so they beat our stamps.
    if (this.spanNs - enabledNs < longestHoldUpNs) this.spanNs = enabledNs;
  }

  /** Adds the step's counts. Returns whether the block was skipped. */
  count(halves: Int32Array, moment: Moment): boolean {
    if (this.state >= blockState.skipped) return this.miss();
    const { series, last, at } = this;
    if (this.stepped) this.times.add(this);
    const inWindow = moment.startNs !== undefined;
    // A first reading is late if the block was there before, but was not read.
    if (!this.stepped && inWindow) this.gap ??= this.unread;
    for (let index = 0, half = at + last.length; index < series.length; index++, half += 2) {
      const one = series[index] as Series;
      if (this.stepped) one.add(this, halves[half] as number, halves[half + 1] as number);
      else one.start(halves[half] as number, halves[half + 1] as number, inWindow);
    }
    for (let half = 2; half < last.length; half++) last[half] = halves[at + half] as number;
    this.lastFrameNs = moment.timeNs;
    this.unread = undefined;
    return false;
  }

  private miss(): boolean {
    if (this.state === blockState.skipped) {
      this.unread = faults.skipped;
      return true;
    }
    this.unread = this.state === blockState.offline ? faults.offline : faults.failed;
    // What a counter holds once its CPU is back says nothing about the time before.
    if (this.state === blockState.offline) this.lastFrameNs = Number.NaN;
    return false;
  }

  terms(windowNs: number): Term[] {
    const stopped = this.stoppedNs > Math.max(longestHoldUpNs, windowNs * 0.001);
    const gap = this.gap ?? this.unread ?? (stopped ? faults.offline : undefined);
    return this.series.map((series) => series.term(this.times, gap));
  }
}
