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

/** Every place at which a group on these PMUs must be read. */
export function sitesOf(pmus: readonly Pmu[], target: Target, machine: Machine): Site[] {
  const targeted = cpusOf(target, machine);
  // A family may have a hundred units, which nearly always serve the same CPUs.
  const spotsByMask = new Map<string, Spot[]>();
  return pmus.flatMap((pmu) => {
    const mask = `${pmu.scope} ${pmu.cpus}`;
    const spots = spotsByMask.get(mask) ?? spotsOf(pmu, target, targeted, machine);
    spotsByMask.set(mask, spots);
    return spots.map((spot) => ({
      pmu: pmu.name,
      type: pmu.type,
      ...spot,
      ...(pmu.role === "uncore" && { place: { ...spot.place, unit: pmu.name, ...pmu.position } }),
    }));
  });
}

type Spot = Pick<Site, "cpu" | "place">;

function spotsOf(pmu: Pmu, target: Target, targeted: readonly Cpu[], machine: Machine): Spot[] {
  if (followsTasks(target)) return [{ place: pmu.kind ? { kind: pmu.kind } : {} }];
  const own = pmu.cpus && new Set(pmu.cpus);
  const isOwn = ({ cpu }: Cpu): boolean => own?.has(cpu) ?? true;
  if (pmu.role === "uncore" || pmu.scope) {
    return machine.cpus
      .filter((reader) => isOwn(reader) && targeted.some((cpu) => concerns(pmu, reader, cpu)))
      .map((reader) => ({ cpu: reader.cpu, place: placeOfUnit(pmu, reader, machine) }));
  }
  const spots = targeted.filter(isOwn).map((cpu) => ({ cpu: cpu.cpu, place: known(cpu) }));
  if (target.kind !== "cgroup") return spots;
  return target.cgroups.flatMap((cgroup) =>
    spots.map(({ cpu, place }) => ({ cpu, place: { ...place, cgroup } })),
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
  return known({
    socket: shared("socket"),
    die: shared("die"),
    node: nodesMayBeHidden(machine) ? null : shared("node"),
    ...Object.fromEntries(levels.map((level) => [level, reader[level]])),
  });
}

/** A node whose CPUs are all offline still has memory, on a socket that we cannot tell. */
function nodesMayBeHidden({ offlineCpus, nodes, cpus }: Machine): boolean {
  return offlineCpus.length > 0 && nodes.some((node) => !cpus.some((cpu) => cpu.node === node));
}

function known(levels: Partial<Cpu>): Place {
  const place: Record<string, number | string> = {};
  for (const level in levels) {
    const value = levels[level as keyof Cpu];
    if (value !== null && value !== undefined) place[level] = value;
  }
  return place;
}
