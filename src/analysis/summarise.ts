import type { Level, Place } from "../model/place.js";
import type { Counter, RunEvent } from "../model/run.js";
import { decodeBits } from "./bit-set.js";
import { type Bucket, Buckets, type Site } from "./buckets.js";
import { metricValue } from "./metric-value.js";
import { addUp, type Sums } from "./sum.js";
import type { Judged, Row, Summary } from "./summary.js";
import { judge } from "./verdict.js";

function eventValue(sums: Sums, event: RunEvent, { inputs, where }: Bucket): Judged {
  const counters = event.counters.map((index) => sums.header.counters[index] as Counter);
  const { unit = "", scale = 1, gauge = false, bitSet } = counters[0] ?? {};
  const sum = addUp(sums, event.counters, inputs[0] ?? [], where);
  const { verdict, coverage, amount } = sum;
  if (verdict.status === "missing") return judge(null, unit, verdict);
  const wholeCount = (): bigint => (BigInt(sum.high) << 32n) + BigInt(sum.low);
  if (bitSet) return Object.assign(judge(amount, unit, verdict), decodeBits(bitSet, wholeCount()));
  if (gauge || counters.some((counter) => (counter.scale ?? 1) !== scale)) {
    return judge(amount, unit, verdict, coverage);
  }
  const count = wholeCount();
  return Object.assign(judge(Number(count) * scale, unit, verdict, coverage), { count });
}

let arranged: WeakMap<readonly Site[], Map<Level | undefined, Buckets>> | undefined;

function bucketsFor(sites: readonly Site[], per: Level | undefined): Buckets {
  arranged ??= new WeakMap();
  const levels = arranged.get(sites) ?? new Map<Level | undefined, Buckets>();
  const buckets = levels.get(per) ?? new Buckets(sites, per);
  arranged.set(sites, levels.set(per, buckets));
  return buckets;
}

/** The header's events and metrics, as one total each or split by a level. */
export function summarise(sums: Sums, per?: Level): Summary {
  const { header, seconds, samples, missedSamples } = sums;
  const buckets = bucketsFor(sums.sites, per);
  const host: Place | undefined =
    per === "host" && header.hostname !== undefined ? { host: header.hostname } : undefined;
  const placed = (where: Place): Place => (host ? { ...host, ...where } : where);
  const values: Row[] = [];
  for (const event of header.events) {
    const { name, implied } = event;
    for (const bucket of buckets.of(event, [event.counters])) {
      const where = placed(bucket.where);
      const label = { name, type: "event", where, implied, note: bucket.note } as const;
      values.push(Object.assign(eventValue(sums, event, bucket), label));
    }
  }
  for (const metric of header.metrics) {
    const { name, implied, share, parent, kind } = metric;
    const fitting = metric.wholeCores && per === "cpu" ? bucketsFor(sums.sites, "core") : buckets;
    for (const bucket of fitting.of(metric, metric.absent ? [] : Object.values(metric.inputs))) {
      const where = placed(kind === undefined ? bucket.where : { ...bucket.where, kind });
      const { note } = bucket;
      const label = { name, type: "metric", where, implied, share, parent, note } as const;
      values.push(Object.assign(metricValue(sums, metric, bucket), label));
    }
  }
  return { seconds, samples, missedSamples, values };
}
