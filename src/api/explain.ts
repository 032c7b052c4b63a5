import { createResolver } from "../events/resolver.js";
import { explainPlan } from "../plan/explain-plan.js";
import type { Explanation } from "../plan/explanation.js";
import { plan } from "../plan/plan.js";
import { buildRequest } from "../plan/request.js";
import { sortNames } from "../plan/sort-names.js";
import { describeTarget } from "../sampling/header.js";
import { checkOptions, countShapes } from "./check-options.js";
import { inspect } from "./inspection.js";
import type { SelectionOptions, SystemOptions, TargetOptions } from "./options.js";
import { targetOf } from "./target.js";

/** What to explain, and for which machine. The target is the whole machine unless one is given. */
export interface ExplainOptions extends SystemOptions, SelectionOptions, TargetOptions {
  /** More to select, where each may be an event, a metric or a set. */
  readonly names?: readonly string[] | undefined;
  /** Another CPU than this one, such as `GenuineIntel-6-55-4`. */
  readonly cpu?: string | undefined;
}

/** How a selection would be counted, without counting it: `pmukit explain --json`. */
export async function explain(options: ExplainOptions = {}): Promise<Explanation> {
  const { strict: _, logRegisters: __, ...shapes } = countShapes;
  checkOptions(options, { ...shapes, names: "a list of strings", cpu: "a string" });
  return explainFor(options, "system");
}

/** `otherwise` is the target if the options name none. */
export function explainFor(
  options: ExplainOptions,
  otherwise: "system" | "command",
): Promise<Explanation> {
  return inspect(options, async ({ label, context: found, probe, direct, sensorsFor }) => {
    const { machine } = found;
    const target = targetOf(options, otherwise, found);
    const lookup = { ...found, sensors: sensorsFor(target), direct };
    const context = { ...lookup, resolver: createResolver(lookup) };
    const { events = [], metrics = [], eventFiles, names = [] } = options;
    const named = sortNames(names, target, context);
    const selection = {
      events: [...events, ...named.events],
      eventFiles,
      metrics: [...metrics, ...named.metrics],
    };
    const request = buildRequest(selection, target, context);
    const planned = plan(machine, request);
    const explained = {
      ...label,
      target: describeTarget(target, machine),
      ...explainPlan({ machine, request, plan: planned }, probe),
    };
    if (!direct) return explained;
    return (await import("./explain-direct.js")).explainDirect(explained, planned, direct);
  });
}
