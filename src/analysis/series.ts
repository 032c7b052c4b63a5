import { blockState } from "../model/frame.js";
import { highUnit } from "../model/halves.js";
import type { Counter } from "../model/run.js";
import type { Absence, Shortfall } from "../model/value.js";
import { disturbedAt, faults, implausibleAt, missedRead, overdueAt } from "./faults.js";
import { because, exact, type Verdict } from "./verdict.js";

/** The times between two readings of a block, and how the second one went. */
export interface Step {
  readonly sample: number;
  readonly state: number;
  readonly enabledNs: number;
  readonly runningNs: number;
  /** The time that really passed between the two reads. */
  readonly spanNs: number;
  /** The time between the two frames, as far as it lies in the window. */
  readonly windowNs: number;
  /** Samples between the two readings were lost. */
  readonly leap: boolean;
}

/** What one series adds to a sum. */
export interface Term {
  /** `missing` if it adds nothing. Undefined: it began with the last sample, and is not at fault. */
  readonly verdict: Verdict | undefined;
  /** The whole count is `high * 2^32 + low`; `extra` is what scaling adds, or a gauge's level. */
  readonly low: number;
  readonly high: number;
  readonly extra: number;
  /** Turns the count over its own span into the count over its part of the window. */
  readonly stretch: number;
  readonly enabledNs: number;
  readonly runningNs: number;
}

const nothing = { low: 0, high: 0, extra: 0, stretch: 1, enabledNs: 0, runningNs: 0 } as const;

export const absentTerm = (absence: Absence): Term => ({
  verdict: because("missing", absence),
  ...nothing,
});

/** Each kind of core is read at its own moment, so pooled times never quite add up. */
const partnerSkew = 0.005;
/** Rotation always leaves a little uncounted at the end; more than this share is a frozen counter. */
const tolerableTail = 0.01;
/** A stamp is taken beside its read, not with it. */
const stampErrorNs = 1e6;

/** The sums of one counter at one place. */
export class Series {
  /** The steps of the blocks that count the same event on other kinds of core. */
  partners: readonly Step[] = [];
  private readonly gauge: boolean;
  private readonly pooled: boolean;
  private readonly lowMask: number;
  private readonly highMask: number;
  private readonly range: number;
  private readonly maxPerNs: number;

  private steps = 0;
  private low = 0;
  private high = 0;
  private extra = 0;
  private spanNs = 0;
  private windowNs = 0;
  private enabledNs = 0;
  private runningNs = 0;
  /** Time enabled since it last ran, which its next counts must stand for too. */
  private carriedNs = 0;
  private disturbed: Absence | undefined;
  private doubt: Shortfall | undefined;

  constructor({ gauge = false, width = 64, maxRate = Infinity, partners }: Counter) {
    this.gauge = gauge;
    this.pooled = partners !== undefined;
    this.lowMask = (2 ** Math.min(width, 32) - 1) | 0;
    this.highMask = (2 ** Math.max(width - 32, 0) - 1) | 0;
    this.range = width < 64 ? 2 ** width : Infinity;
    this.maxPerNs = maxRate / 1e9;
  }

  restart(): void {
    this.steps = this.low = this.high = this.extra = this.spanNs = this.windowNs = 0;
    this.enabledNs = this.runningNs = this.carriedNs = 0;
    this.disturbed = this.doubt = undefined;
  }

  /** Takes the reading whose halves are at `now[at]`, after the one at `before[was]`. */
  add(step: Step, now: Uint32Array, at: number, before: Uint32Array, was: number): void {
    if (this.gauge) {
      this.extra += (now[at] as number) + ((now[at + 1] as number) | 0) * highUnit;
      this.steps++;
      return;
    }
    const difference = (now[at] as number) - (before[was] as number);
    const borrow = difference < 0 ? 1 : 0;
    const low = (difference & this.lowMask) >>> 0;
    const high = ((now[at + 1] as number) - (before[was + 1] as number) - borrow) & this.highMask;
    const count = low + high * highUnit;
    if (!this.isSound(step, count)) {
      this.disturbed ??= disturbedAt(step.sample);
      return;
    }
    this.steps++;
    this.low += low;
    this.high += high;
    if (this.low >= highUnit) {
      this.low -= highUnit;
      this.high++;
    }
    this.spanNs += step.spanNs;
    this.windowNs += step.windowNs;
    if (step.enabledNs > 0) this.scale(count, step.enabledNs, this.runningIn(step));
  }

  private isSound({ state, sample, spanNs, leap }: Step, count: number): boolean {
    if (count < 0 || state === blockState.disturbed) return false;
    const most = this.maxPerNs * (spanNs + stampErrorNs);
    if (count > most) {
      if (state !== blockState.verified) return false;
      this.doubt ??= implausibleAt(sample);
    }
    const mayHaveWrapped = leap && this.range < Infinity && most >= this.range;
    if (state === blockState.overdue || mayHaveWrapped) this.doubt ??= overdueAt(sample);
    return true;
  }

  private runningIn({ enabledNs, runningNs }: Step): number {
    if (!this.pooled) return Math.min(runningNs, enabledNs);
    // Without partners, time on another kind of core cannot be told from time without a counter.
    if (this.partners.length === 0) return enabledNs;
    const pooledNs = this.partners.reduce((sum, partner) => sum + partner.runningNs, runningNs);
    return pooledNs >= enabledNs * (1 - partnerSkew) ? enabledNs : pooledNs;
  }

  private scale(count: number, enabledNs: number, runningNs: number): void {
    this.enabledNs += enabledNs;
    this.runningNs += runningNs;
    const unseenNs = this.carriedNs + enabledNs - runningNs;
    if (unseenNs === 0) return;
    if (runningNs > 0) this.extra += (count * unseenNs) / runningNs;
    this.carriedNs = runningNs > 0 ? 0 : unseenNs;
  }

  /** `gap` is why its block's readings leave out part of the window, if they do. */
  term(gap: Absence | undefined): Term {
    const verdict = this.verdict(gap);
    if (!verdict || verdict.status === "missing") return { verdict, ...nothing };
    if (this.gauge) return { verdict, ...nothing, extra: this.extra / this.steps };
    const { low, high, extra, enabledNs, runningNs } = this;
    const stretch = this.spanNs > 0 ? this.windowNs / this.spanNs : 1;
    return { verdict, low, high, extra, stretch, enabledNs, runningNs };
  }

  private verdict(gap: Absence | undefined): Verdict | undefined {
    const lost = this.disturbed ?? gap;
    if (this.steps === 0) return lost && because("missing", lost);
    if (this.enabledNs > 0 && this.runningNs === 0) return because("missing", faults.neverRan);
    if (this.doubt) return because("suspect", this.doubt);
    if (lost) return because("partial", lost === faults.skipped ? missedRead : lost);
    if (this.carriedNs > this.enabledNs * tolerableTail) {
      return because("partial", faults.stoppedRunning);
    }
    return this.runningNs < this.enabledNs ? { status: "estimated" } : exact;
  }
}
