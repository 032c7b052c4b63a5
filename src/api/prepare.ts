import type { Sensors } from "../events/sensors.js";
import type { Machine } from "../model/machine.js";
import type { Plan } from "../model/plan.js";
import type { Request, Target } from "../model/request.js";
import { plan } from "../plan/plan.js";
import { buildRequest } from "../plan/request.js";
import type { System } from "../sampling/system.js";
import { loadDrivers } from "../sources/drivers.js";
import { withAccess } from "./access.js";
import type { CountOptions } from "./options.js";
import { openSystem } from "./system.js";
import { targetOf } from "./target.js";

/** A plan and the system that it is for. Whoever gets one closes `system.host`. */
export interface Prepared {
  readonly system: System;
  readonly plan: Plan;
}

/** The default selection has no sensors, so it does not load their code. */
export async function sensorsFor(
  { events, eventFiles, metrics }: CountOptions,
  system: System,
  target: Target,
): Promise<Sensors | undefined> {
  if (![events, eventFiles, metrics].some((list) => list?.length)) return undefined;
  const { SensorFinder } = await import("../sources/sensors/find-sensors.js");
  return new SensorFinder({ ...system, target });
}

/** The same system, able to open these plans. */
export async function withDrivers(system: System, plans: readonly Plan[]): Promise<System> {
  const drivers = new Map(system.drivers);
  for (const plan of plans) {
    for (const [name, driver] of await loadDrivers(plan)) drivers.set(name, driver);
  }
  return { ...system, drivers };
}

/**
 * All that comes before opening counters. `otherwise` is the target if the options name none.
 * `narrow` chooses the part of the request to plan.
 */
export async function prepare(
  options: CountOptions,
  otherwise: "thread" | "system" | "command",
  narrow: (request: Request, machine: Machine) => Request = (request) => request,
): Promise<Prepared> {
  const found = await openSystem(options);
  const { host, eventPath } = found;
  try {
    const target = targetOf(options, otherwise, found);
    const system = await withAccess(found, options, target);
    const { machine, direct } = system;
    const sensors = await sensorsFor(options, system, target);
    const request = buildRequest(options, target, {
      machine,
      files: host.files,
      eventPath,
      sensors,
      direct,
    });
    const planned = plan(machine, narrow(request, machine));
    const notes = direct && { notes: [...(planned.notes ?? []), ...direct.notesOn(planned)] };
    return { system: await withDrivers(system, [planned]), plan: { ...planned, ...notes } };
  } catch (error) {
    host.close();
    throw error;
  }
}
