import { append } from "../model/multimap.js";
import type { Level, Place } from "../model/place.js";
import { coarserLevel, comparePlaces, whereAt } from "./levels.js";

/** A counter at a place: a series, or a hole where one should have been. */
export interface Site {
  readonly counter: number;
  readonly place: Place;
}

/** The sites behind one row, as indexes, for each of the row's inputs. */
export interface Bucket {
  readonly where: Place;
  readonly inputs: readonly (readonly number[])[];
  readonly note?: string | undefined;
}

/** Sorts sites into the rows of one level, and remembers the answers for the next interval. */
export class Buckets {
  private readonly sites: readonly Site[];
  private readonly per: Level | undefined;
  private readonly byCounter = new Map<number, number[]>();
  private readonly known = new Map<object, readonly Bucket[]>();

  constructor(sites: readonly Site[], per: Level | undefined) {
    this.sites = sites;
    this.per = per;
    for (const [index, { counter }] of sites.entries()) append(this.byCounter, counter, index);
  }

  /** The buckets of an event or metric, given the counters of each of its inputs. */
  of(item: object, counters: readonly (readonly number[])[]): readonly Bucket[] {
    if (!this.known.has(item)) this.known.set(item, this.arrange(counters));
    return this.known.get(item) as readonly Bucket[];
  }

  private arrange(counters: readonly (readonly number[])[]): Bucket[] {
    const { per } = this;
    const inputs = counters.map((list) => list.flatMap((one) => this.byCounter.get(one) ?? []));
    if (inputs.length === 0 || inputs.some((sites) => sites.length === 0)) {
      return [{ where: {}, inputs }];
    }
    for (let level = per; level; level = coarserLevel(level)) {
      const note = level === per ? undefined : `not known per ${per}, so shown per ${level}`;
      const buckets = this.split(inputs, level, note);
      if (buckets) return buckets;
    }
    const note = per && per !== "host" ? `not known per ${per}, so shown as one total` : undefined;
    return [{ where: {}, inputs, note }];
  }

  /** Undefined if a site lacks the level, or if the inputs meet nowhere on it. */
  private split(inputs: number[][], level: Level, note: string | undefined): Bucket[] | undefined {
    const found = new Map<string, Bucket & { inputs: number[][] }>();
    for (const [input, sites] of inputs.entries()) {
      for (const site of sites) {
        const { place } = this.sites[site] as Site;
        if (place[level] === undefined) return undefined;
        const where = whereAt(place, level);
        const key = JSON.stringify(where);
        const bucket = found.get(key) ?? { where, note, inputs: inputs.map((): number[] => []) };
        found.set(key, bucket);
        bucket.inputs[input]?.push(site);
      }
    }
    const buckets = [...found.values()].sort((a, b) => comparePlaces(a.where, b.where));
    return buckets.some((one) => one.inputs.every(({ length }) => length > 0))
      ? buckets
      : undefined;
  }
}
