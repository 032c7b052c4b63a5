import type { Plan } from "../model/plan.js";
import type { Drivers } from "./source.js";

export const sensorDriver = "sensors";

/** Wired counters are on no PMU and have no reads, so nothing else in a plan names their driver. */
export const hasSensors = ({ counters }: Plan): boolean =>
  counters.some(({ encoding }) => encoding?.wiring);

/** The drivers that are loaded only for a plan that needs them. Direct access brings its own. */
export async function loadDrivers(plan: Plan): Promise<Drivers> {
  if (!hasSensors(plan)) return new Map();
  const { driver } = await import("./sensors/sensor-source.js");
  return new Map([[sensorDriver, driver]]);
}
