import type { Plan } from "../model/plan.js";
import { plan } from "../plan/plan.js";
import { buildRequest } from "../plan/request.js";
import type { System } from "../sampling/system.js";
import { loadDrivers } from "../sources/drivers.js";
import type { CountOptions } from "./options.js";
import { openSystem } from "./system.js";
import { targetOf } from "./target.js";

/** A plan and the system that it is for. Whoever gets one closes `system.host`. */
export interface Prepared {
  readonly system: System;
  readonly plan: Plan;
}

/** All that comes before opening counters. `otherwise` is the target if the options name none. */
export async function prepare(
  options: CountOptions,
  otherwise: "thread" | "system" | "command",
): Promise<Prepared> {
  const system = await openSystem(options);
  const { host, machine, eventPath } = system;
  try {
    const target = targetOf(options, otherwise, system);
    const request = buildRequest(options, target, { machine, files: host.files, eventPath });
    const planned = plan(machine, request);
    return { system: { ...system, drivers: await loadDrivers(machine, planned) }, plan: planned };
  } catch (error) {
    host.close();
    throw error;
  }
}
