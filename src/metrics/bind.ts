import { didYouMean } from "../errors/nearest.js";
import { PmuError } from "../errors/pmu-error.js";
import type { BoundMetric } from "../model/metric.js";
import type { MetricContext } from "./context.js";
import { bindPortable, portableNames, portableSets } from "./portable.js";
import { parseSelector } from "./selector.js";
import { UserMetrics } from "./user-metrics.js";

export type { MetricContext } from "./context.js";

export interface BoundMetrics {
  /** In the order asked for, each once (once for each kind of core, where they differ). */
  readonly metrics: BoundMetric[];
  /** Plain events that the sets bring along. */
  readonly events: string[];
}

/** Makes metrics concrete for one machine. Each selector is one `-m` argument. */
export function bindMetrics(selectors: readonly string[], context: MetricContext): BoundMetrics {
  const selections = selectors.flatMap(parseSelector);
  const definitions = selections.filter((selection) => typeof selection !== "string");
  const user = new UserMetrics(definitions, context, () => undefined);
  const single = (name: string): BoundMetric[] | undefined =>
    user.bind(name) ?? bindPortable(name.toLowerCase(), context);

  const metrics = new Map<string, BoundMetric>();
  const events = new Set<string>();
  for (const selection of selections) {
    const name = typeof selection === "string" ? selection : selection.heading.name;
    let found = single(name);
    const set = portableSets.get(name.toLowerCase());
    if (found === undefined && set !== undefined) {
      for (const event of set.events ?? []) events.add(event);
      found = Object.keys(set.metrics)
        .flatMap((member) => single(member) ?? [])
        .map((metric) => ({ ...metric, implied: true }));
    }
    if (found === undefined) {
      throw new PmuError("unknown-metric", {
        message: `There is no metric or set called ${JSON.stringify(name)}.`,
        remedy: didYouMean(
          name,
          [...portableSets.keys(), ...portableNames()],
          "See `pmukit list`.",
        ),
      });
    }
    for (const metric of found) {
      const key = `${metric.name} ${metric.kind}`;
      if (!metric.implied || !metrics.has(key)) metrics.set(key, metric);
    }
  }
  return { metrics: [...metrics.values()], events: [...events] };
}
