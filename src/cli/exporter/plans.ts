import { sensorsFor } from "../../api/prepare.js";
import { targetOf } from "../../api/target.js";
import type { Plan } from "../../model/plan.js";
import { buildRequest, type Selection } from "../../plan/request.js";
import type { System } from "../../sampling/system.js";
import { loadDrivers } from "../../sources/drivers.js";
import { planWithin } from "./budget.js";
import { type CgroupSearch, cgroupSearch } from "./cgroup-search.js";

export interface Wishes extends Selection {
  readonly cpus?: string | undefined;
  /** Patterns. With any, the machine as a whole is counted only if `wholeMachine` is set. */
  readonly cgroups?: readonly string[] | undefined;
  readonly wholeMachine?: boolean | undefined;
  readonly spareCounters: number;
}

/** All that an exporter counts. */
export interface Plans {
  readonly system: System;
  readonly machine: Plan | undefined;
  /** The plan is for the root cgroup, and is copied for each one that is found. */
  readonly cgroups: { readonly plan: Plan; readonly search: CgroupSearch } | undefined;
}

/** The machine and a cgroup never share a counter, so both come out of one budget. */
export async function planExport(system: System, wishes: Wishes): Promise<Plans> {
  const { host, machine, eventPath } = system;
  const {
    events,
    eventFiles,
    metrics,
    cpus,
    cgroups: patterns,
    wholeMachine,
    spareCounters,
  } = wishes;
  const made: Plan[] = [];
  const planOn = async (cgroups?: string[]): Promise<Plan> => {
    const target = targetOf({ cpus, cgroups }, "system", system);
    const sensors = await sensorsFor({ events, eventFiles, metrics }, system, target);
    const context = { machine, files: host.files, eventPath, sensors };
    made.push(planWithin(machine, buildRequest(wishes, target, context), spareCounters, made));
    return made.at(-1) as Plan;
  };
  const whole = wholeMachine || !patterns ? await planOn() : undefined;
  const cgroups = patterns && { search: cgroupSearch(host, patterns), plan: await planOn(["/"]) };
  const drivers = await loadDrivers(machine, made[0] as Plan);
  return { system: { ...system, drivers }, machine: whole, cgroups };
}
