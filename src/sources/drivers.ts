import type { Machine } from "../model/machine.js";
import type { Plan } from "../model/plan.js";
import type { Driver, Drivers } from "./source.js";

/** The ways of counting beside perf events. Each is loaded only for a plan that needs it. */
const loaders: Readonly<Record<string, () => Promise<{ readonly driver: Driver }>>> = {
  sensors: () => import("./sensors/sensor-source.js"),
};

/** Wired counters are on no PMU and have no reads, so they name no driver. */
export const hasSensors = ({ counters }: Plan): boolean =>
  counters.some(({ encoding }) => encoding?.wiring);

export async function loadDrivers({ pmus }: Machine, plan: Plan): Promise<Drivers> {
  const used = new Set(plan.reads.map(({ pmu }) => pmu));
  const drivers = new Map<string, Driver>();
  for (const [name, load] of Object.entries(loaders)) {
    const needed = pmus.some((pmu) => pmu.driver === name && used.has(pmu.name));
    if (needed || (name === "sensors" && hasSensors(plan)))
      drivers.set(name, (await load()).driver);
  }
  return drivers;
}
