import type { Cpu, Machine, Pmu } from "../model/machine.js";
import type { Place } from "../model/place.js";
import type { PlannedRead } from "../model/plan.js";
import type { Target } from "../model/request.js";

/** Where a PMU is opened for a target. */
export type Site = Omit<PlannedRead, "group">;

/** The levels that tell which CPUs a unit outside the cores serves, by its scope. */
const levelsOfScope = {
  socket: ["socket"],
  die: ["socket", "die"],
  l3: ["socket", "die", "l3"],
  core: ["socket", "die", "l3", "kind", "core"],
  cpu: ["socket", "die", "l3", "kind", "core", "cpu"],
} as const;

export function followsTasks(target: Target): boolean {
  return target.kind !== "cpus" && target.kind !== "cgroup";
}

/** The online CPUs on which the target can run. */
export function cpusOf(target: Target, machine: Machine): readonly Cpu[] {
  if (!("cpus" in target)) return machine.cpus;
  const wanted = new Set(target.cpus);
  return machine.cpus.filter(({ cpu }) => wanted.has(cpu));
}

/** Every place at which a group on this PMU must be read. */
export function sitesOf(pmu: Pmu, target: Target, machine: Machine): Site[] {
  const on = { pmu: pmu.name, type: pmu.type };
  if (followsTasks(target)) return [{ ...on, place: pmu.kind ? { kind: pmu.kind } : {} }];

  const targeted = cpusOf(target, machine);
  const own = pmu.cpus && new Set(pmu.cpus);
  const isOwn = ({ cpu }: Cpu): boolean => own?.has(cpu) ?? true;
  if (pmu.role === "uncore") {
    return machine.cpus
      .filter((reader) => isOwn(reader) && targeted.some((cpu) => concerns(pmu, reader, cpu)))
      .map((reader) => ({ ...on, cpu: reader.cpu, place: placeOfUnit(pmu, reader, machine) }));
  }
  const sites = targeted.filter(isOwn).map((cpu) => ({ ...on, cpu: cpu.cpu, place: known(cpu) }));
  if (target.kind !== "cgroup") return sites;
  return target.cgroups.flatMap((cgroup) =>
    sites.map((site) => ({ ...site, place: { ...site.place, cgroup } })),
  );
}

/** Whether the unit that is read on `reader` belongs in a measurement of `cpu`. */
function concerns({ scope }: Pmu, reader: Cpu, cpu: Cpu): boolean {
  if (scope === undefined) return true;
  const level = scope === "core" || scope === "cpu" ? scope : "socket";
  return reader[level] === cpu[level];
}

/** The CPU that a unit is read on is an accident: only what all its CPUs share is its place. */
function placeOfUnit(pmu: Pmu, reader: Cpu, machine: Machine): Place {
  const levels = pmu.scope ? levelsOfScope[pmu.scope] : [];
  const served = machine.cpus.filter((cpu) => levels.every((at) => cpu[at] === reader[at]));
  const shared = (level: "socket" | "die" | "node"): number | null =>
    served.every((cpu) => cpu[level] === reader[level]) ? reader[level] : null;
  return {
    ...known({
      socket: shared("socket"),
      die: shared("die"),
      node: nodesMayBeHidden(machine) ? null : shared("node"),
      ...Object.fromEntries(levels.map((level) => [level, reader[level]])),
    }),
    unit: pmu.name,
    ...pmu.position,
  };
}

/** A node whose CPUs are all offline still has memory, on a socket that we cannot tell. */
function nodesMayBeHidden({ offlineCpus, nodes, cpus }: Machine): boolean {
  return offlineCpus.length > 0 && nodes.some((node) => !cpus.some((cpu) => cpu.node === node));
}

function known(levels: Partial<Cpu>): Place {
  return Object.fromEntries(Object.entries(levels).filter(([, value]) => value !== null));
}
