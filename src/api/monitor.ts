import { Tally } from "../analysis/tally.js";
import { badInput, PmuError } from "../errors/pmu-error.js";
import type { Reader } from "../host/reader.js";
import type { Layout, RunHeader } from "../model/run.js";
import { frameOf, frameReader } from "../sampling/frame-reader.js";
import { headerOf } from "../sampling/header.js";
import { requireAll } from "../sampling/shortage.js";
import { startTimeline } from "../sampling/timeline.js";
import { TroubleCounts } from "../sampling/trouble-counts.js";
import { openPlan } from "../sources/open-counters.js";
import { checkOptions, countShapes } from "./check-options.js";
import type { Counts } from "./counts.js";
import { makeCounts } from "./make-counts.js";
import type { CountOptions } from "./options.js";
import { type Prepared, prepare } from "./prepare.js";

/** Where a monitor's counters stood at one moment. It stays usable after the monitor is closed. */
export interface Reading {
  /** What was counted from an earlier reading of the same monitor up to this one. */
  since(earlier: Reading): Counts;
}

/** Counters that are open and counting. */
export interface Monitor extends Disposable {
  /**
   * Reads every counter now.
   *
   * @param into - An earlier reading of this monitor to overwrite, so that nothing is allocated.
   */
  read(into?: Reading): Reading;
  /** Releases the counters. Can be called twice. */
  close(): void;
}

/** What a monitor shares with its readings. */
interface Source {
  readonly header: RunHeader;
  readonly layout: Layout;
  readonly reader: Reader;
  /** The time of a reading that has no counters to stamp it. */
  readonly nowNs: () => number;
  /** Only registers can be disturbed or wrap. */
  readonly troubles: TroubleCounts | undefined;
  reads: number;
}

class RawReading implements Reading {
  readonly #source: Source;
  readonly #words: BigUint64Array;
  readonly #troubles: Uint32Array | undefined;
  #number = 0;
  #timeNs = 0;

  constructor(source: Source) {
    this.#source = source;
    this.#words = new BigUint64Array(source.reader.words.length);
    this.#troubles = source.troubles?.counts.slice();
  }

  static take(source: Source, into: Reading): RawReading {
    const reading = RawReading.#own(source, into);
    const { reader } = source;
    reader.read();
    reading.#words.set(reader.words);
    reading.#troubles?.set(source.troubles?.note(reader.words) ?? []);
    reading.#number = ++source.reads;
    if (reader.words.length === 0) reading.#timeNs = source.nowNs();
    return reading;
  }

  static #own(source: Source, reading: Reading): RawReading {
    if (reading instanceof RawReading && reading.#source === source) return reading;
    throw badInput("That is not a reading of this monitor.", "Pass what its `read()` returned.");
  }

  since(earlier: Reading): Counts {
    const start = RawReading.#own(this.#source, earlier);
    if (start.#number >= this.#number) {
      throw badInput(
        "The reading passed to `since` is not the earlier one.",
        "Write `later.since(earlier)`, and reuse a reading only when you are done with it.",
      );
    }
    const { header, layout, troubles } = this.#source;
    const words = troubles?.marked(this.#words, start.#troubles, this.#troubles) ?? this.#words;
    const tally = new Tally(header);
    tally.add(frameOf(layout, start.#words, 0, start.#timeNs));
    tally.add(frameOf(layout, words, 1, this.#timeNs));
    return makeCounts(tally.sums());
  }
}

const forgotten = new FinalizationRegistry<() => void>((release) => release());

class OpenMonitor implements Monitor {
  readonly #source: Source;
  #release: (() => void) | undefined;

  constructor(source: Source, release: () => void) {
    this.#source = source;
    this.#release = release;
    forgotten.register(this, release, this);
  }

  read(into: Reading = new RawReading(this.#source)): Reading {
    if (this.#release) return RawReading.take(this.#source, into);
    throw new PmuError("closed", {
      message: "This monitor has been closed.",
      remedy: "Read before `close()`, or open another.",
    });
  }

  close(): void {
    forgotten.unregister(this);
    this.#release?.();
    this.#release = undefined;
  }

  [Symbol.dispose](): void {
    this.close();
  }
}

function start({ system, plan }: Prepared, strict: boolean): Monitor {
  const held: { close(): void }[] = [system.host];
  const release = (): void => {
    for (const resource of held.splice(0).reverse()) resource.close();
  };
  try {
    const open = openPlan(system, plan);
    held.push(open);
    open.enable();
    const timeline = startTimeline(system);
    const { startedAtMs, nowNs } = timeline;
    const header = headerOf(system, plan, { counters: open.counters, startedAtMs });
    if (strict) requireAll(header);
    const reader = frameReader(open, timeline);
    held.push(reader);
    const { layout, blocks } = open;
    const troubles = blocks.some((block) => "fields" in block)
      ? new TroubleCounts(layout)
      : undefined;
    return new OpenMonitor({ header, layout, reader, nowNs, troubles, reads: 0 }, release);
  } catch (error) {
    release();
    throw error;
  }
}

/**
 * Starts counting, by default for the calling thread. What cannot be counted here is `missing` in
 * the results, with its reason, unless `strict` is set.
 *
 * @example
 * ```ts
 * const monitor = await openMonitor({ metrics: ["memory-bandwidth"], scope: "system" });
 * const before = monitor.read();
 * await runQuery();
 * console.log(monitor.read().since(before).get("memory-bandwidth"));
 * monitor.close();
 * ```
 */
export async function openMonitor(options: CountOptions = {}): Promise<Monitor> {
  checkOptions(options, countShapes);
  return start(await prepare(options, "thread"), options.strict ?? false);
}
