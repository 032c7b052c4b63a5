import type { Machine } from "../model/machine.js";
import type { Plan } from "../model/plan.js";
import type { Driver, Drivers } from "./source.js";

/** The ways of counting beside perf events. Each is loaded only for a plan that needs it. */
const loaders: Readonly<Record<string, () => Promise<{ readonly driver: Driver }>>> = {};

export async function loadDrivers({ pmus }: Machine, { reads }: Plan): Promise<Drivers> {
  const used = new Set(reads.map(({ pmu }) => pmu));
  const drivers = new Map<string, Driver>();
  for (const [name, load] of Object.entries(loaders)) {
    const needed = pmus.some((pmu) => pmu.driver === name && used.has(pmu.name));
    if (needed) drivers.set(name, (await load()).driver);
  }
  return drivers;
}
