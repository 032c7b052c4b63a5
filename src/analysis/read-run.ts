import type { Frame } from "../model/frame.js";
import type { Level } from "../model/place.js";
import type { Run, RunEntry, Window } from "../model/run.js";
import { checkLevel } from "./levels.js";
import { Marks } from "./marks.js";
import type { Sums } from "./sum.js";
import { summarise } from "./summarise.js";
import type { Damage, Interval, Totals } from "./summary.js";
import { Tally } from "./tally.js";
import { clip } from "./window.js";

export interface ReadOptions {
  readonly per?: Level | undefined;
  readonly window?: Window | undefined;
  /** Filled in as the run is read. */
  readonly condition?: Condition;
  readonly onlooker?: Onlooker | undefined;
}

/** Watches a run being added up, to spare a second reading. */
export interface Onlooker {
  /** The time of the whole run's first frame, which may lie before the window. */
  begin(originNs: number): void;
  add(frame: Frame): void;
  end(total: Sums): void;
}

/** What one pass over a run has found, apart from counts. */
export class Condition {
  samples = 0;
  complete = false;
  readonly damage: Damage[] = [];
  readonly marks = new Marks();
  private readonly onDamage: ((damage: Damage) => void) | undefined;

  constructor(onDamage?: (damage: Damage) => void) {
    this.onDamage = onDamage;
  }

  note(entry: RunEntry): void {
    if (entry.type === "frame") this.samples++;
    else if (entry.type === "end") this.complete = true;
    else if (entry.type === "mark") this.marks.take(entry.line);
    else {
      const damage = { offset: entry.offset, bytes: entry.bytes };
      this.damage.push(damage);
      this.onDamage?.(damage);
    }
  }
}

/** The frame in an entry, if it holds one. The first layout with series must have the level. */
function frameReader({ per, condition }: ReadOptions): (entry: RunEntry) => Frame | undefined {
  let checked = false;
  return (entry) => {
    condition?.note(entry);
    if (entry.type !== "frame") return undefined;
    const { layout } = entry.frame;
    if (!checked) checkLevel(layout, per);
    checked ||= layout.blocks.length > 0;
    return entry.frame;
  };
}

/** `also` is shown every entry on the way. */
export async function totalSums(
  run: Run,
  options: ReadOptions,
  also?: { note(entry: RunEntry): void },
): Promise<Sums> {
  const [tally, frameIn] = [new Tally(run.header), frameReader(options)];
  const { window, onlooker } = options;
  for await (const entry of clip(run, window, (timeNs) => onlooker?.begin(timeNs)).entries()) {
    const frame = frameIn(entry);
    if (frame) {
      tally.add(frame);
      onlooker?.add(frame);
    }
    also?.note(entry);
  }
  const sums = tally.sums();
  onlooker?.end(sums);
  return sums;
}

export async function totals(run: Run, options: ReadOptions = {}): Promise<Totals> {
  const { condition = new Condition() } = options;
  const regions =
    options.per === "region" && new (await import("./region-tally.js")).RegionTally(run.header);
  const sums = await totalSums(run, { ...options, condition }, regions || undefined);
  const summary = regions ? regions.summary(sums) : summarise(sums, options.per);
  return { ...summary, complete: condition.complete, damage: condition.damage };
}

/** The sums from each sample to the next, with the seconds from the run's first to that next. */
export async function* intervalSums(
  run: Run,
  options: ReadOptions,
): AsyncIterable<[sums: Sums, time: number]> {
  const [tally, frameIn] = [new Tally(run.header), frameReader(options)];
  let originNs = 0;
  let started = false;
  const part = clip(run, options.window, (timeNs) => {
    originNs = timeNs;
  });
  for await (const entry of part.entries()) {
    const frame = frameIn(entry);
    if (!frame) continue;
    tally.add(frame);
    if (started) {
      yield [tally.sums(), (frame.timeNs - originNs) / 1e9];
      tally.restart();
    }
    started = true;
  }
}

export async function* intervals(run: Run, options: ReadOptions = {}): AsyncIterable<Interval> {
  if (options.per === "region") return yield* regionIntervals(run, options);
  for await (const [sums, time] of intervalSums(run, options)) {
    yield { time, ...summarise(sums, options.per) };
  }
}

/** Every mark has a sample, so an interval lies wholly inside a region or wholly outside it. */
async function* regionIntervals(run: Run, options: ReadOptions): AsyncIterable<Interval> {
  const { condition = new Condition() } = options;
  for await (const [sums, time] of intervalSums(run, { ...options, condition })) {
    const open = condition.marks.open();
    if (open.length === 0) continue;
    const summary = summarise(sums);
    const values = summary.values.flatMap((row) =>
      open.map((region) => ({ ...row, where: { ...row.where, region } })),
    );
    yield { time, ...summary, values };
  }
}
