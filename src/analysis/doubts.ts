import { blockWord, type Frame } from "../model/frame.js";
import type { Counter } from "../model/run.js";
import { stoodStill, takenOver } from "./faults.js";
import type { Series } from "./series.js";
import type { Track } from "./track.js";

/** One series, and where its reading lies in a frame. */
interface Watched {
  readonly track: Track;
  readonly series: Series;
  readonly counter: Counter;
  readonly word: number;
  last?: bigint | undefined;
  moved?: boolean;
}

/** The sanity checks that some counters ask for, over the series of one layout. */
export class Doubts {
  private readonly watched: Watched[] = [];
  private readonly pairs: [follower: Watched, leader: Watched][] = [];

  /** `earlier` is the same for the layout before, whose last readings still count. */
  constructor(tracks: readonly Track[], counters: readonly Counter[], earlier?: Doubts) {
    const leaders = new Set(counters.map(({ movesWith }) => movesWith));
    const lasts = new Map(earlier?.watched.map(({ series, last }) => [series, last]));
    const found = new Map<string, Watched>();
    const key = (index: number | undefined, { block }: Track): string =>
      JSON.stringify([index, block.place]);
    for (const track of tracks) {
      track.block.counters.forEach((index, at) => {
        const [counter, series] = [counters[index] as Counter, track.series[at] as Series];
        if (!Doubts.concern(counter) && !leaders.has(index)) return;
        const word = track.at / 2 + blockWord.head + at;
        const one = { track, series, counter, word, last: lasts.get(series) };
        this.watched.push(one);
        found.set(key(index, track), one);
      });
    }
    for (const one of this.watched) {
      const leader = found.get(key(one.counter.movesWith, one.track));
      if (leader) this.pairs.push([one, leader]);
    }
  }

  static concern({ movesWith, takenOverNs }: Counter): boolean {
    return movesWith !== undefined || takenOverNs !== undefined;
  }

  /** Call it once the frame's counts have been added. */
  check({ words, timeNs, sample }: Frame): void {
    for (const one of this.watched) {
      const { takenOverNs = Infinity } = one.counter;
      if (timeNs > takenOverNs && one.track.sample === sample) one.series.distrust(takenOver);
      const reading = words[one.word];
      const stepped = one.last !== undefined && one.track.sample === sample && one.track.ordinary;
      one.moved = stepped ? reading !== one.last : undefined;
      one.last = reading;
    }
    for (const [follower, leader] of this.pairs) {
      if (follower.moved !== false || !leader.moved) continue;
      follower.series.distrust(stoodStill(follower.counter.name, leader.counter.name));
    }
  }
}
