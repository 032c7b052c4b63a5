import { hex } from "../bits/register-value.js";
import type { Encoding, ResolvedEvent } from "../model/event.js";
import type { BoundMetric } from "../model/metric.js";
import type { Absence } from "../model/value.js";
import type { Availability, EventEntry, MetricEntry } from "./listing.js";

/** Why the kernel would not count an encoding; undefined if it would, or was not asked. */
export type Probe = (encoding: Encoding) => Absence | undefined;

function availability(absent: Absence | undefined): Availability {
  return { available: absent === undefined, ...absent };
}

export function eventEntry(
  { name, unit, description }: ResolvedEvent,
  encoding: Encoding | undefined,
  absent: Absence | undefined,
): EventEntry {
  const programmed = encoding && !encoding.wiring;
  return {
    name,
    pmu: encoding?.family ?? null,
    config: programmed ? hex(encoding.config) : null,
    config1: programmed ? hex(encoding.config1) : null,
    ...availability(absent),
    ...(unit !== "" && { unit }),
    ...(description && { description }),
  };
}

export function metricEntry(metric: BoundMetric, absent: Absence | undefined): MetricEntry {
  const { name, unit, share, kind, description, formula, events } = metric;
  return {
    name,
    unit,
    ...(share && { share }),
    ...(kind && { kind }),
    ...availability(absent),
    ...(description && { description }),
    formula: metric.absent ? null : formula,
    events,
  };
}
