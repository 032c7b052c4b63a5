import type { NativeBlock } from "../../host/block-table.js";
import type { Host } from "../../host/host.js";
import type { Machine } from "../../model/machine.js";
import type { Plan } from "../../model/plan.js";
import type { Block, Counter } from "../../model/run.js";
import type { Absence, Shortfall } from "../../model/value.js";
import { laneChooser } from "../lanes.js";
import type { OpenCounters } from "../open-counters.js";
import { checkDescriptors, tooFewDescriptors } from "./descriptors.js";
import { GroupOpener, type OpenGroup, OutOfDescriptors } from "./group-opener.js";
import { sitesOf, threadsToOpen } from "./sites.js";

interface System {
  readonly host: Host;
  readonly machine: Machine;
}

const attachAttempts = 8;

/** A request this small is not worth reading the limits for: it fails cleanly if it must. */
const fewDescriptors = 32;

const unsettledThreads: Shortfall = {
  reason: "not-counted",
  detail: "the process kept starting threads while counters were attached, so some may be left out",
};

const targetEnded: Absence = {
  reason: "not-counted",
  detail: "the target ended before counters could be attached",
};

/** Opens all or, on an error, nothing. */
function openGroups(system: System, plan: Plan, threads: readonly number[]): GroupOpener {
  const sites = sitesOf(system, plan, threads);
  const size = (group: number): number => plan.groups[group]?.counters.length ?? 0;
  const needed = sites.reduce((sum, { read }) => sum + size(read.group), 0);
  if (needed > fewDescriptors && !system.host.simulation) checkDescriptors(needed);
  const opener = new GroupOpener(system, plan);
  try {
    for (const site of sites) opener.open(site);
    return opener;
  } catch (error) {
    opener.closeAll();
    throw error instanceof OutOfDescriptors ? tooFewDescriptors(needed) : error;
  }
}

/**
 * A thread that starts while we attach may or may not have inherited counters, and nothing tells
 * which. Opening it too could count it twice, so we start again until none has.
 */
function attach(system: System, plan: Plan, commandPid?: number): GroupOpener {
  for (let attempt = 1; ; attempt++) {
    const threads = threadsToOpen(system.host, plan.target, commandPid);
    const opener = openGroups(system, plan, threads);
    const known = new Set(threads);
    const now = threadsToOpen(system.host, plan.target, commandPid);
    if (now.every((thread) => known.has(thread))) return opener;
    if (attempt === attachAttempts) {
      for (const index of plan.counters.keys()) opener.shortfalls.set(index, unsettledThreads);
      return opener;
    }
    opener.closeAll();
  }
}

function countersAsOpened(plan: Plan, { groups, holes, shortfalls }: GroupOpener): Counter[] {
  const counted = new Set(groups.flatMap((group) => group.counters));
  const refusals = new Map(holes.map((hole) => [hole.counter, hole.absent]));
  return plan.counters.map(({ counter }, index) => {
    if (counter.absent) return counter;
    if (!counted.has(index)) return { ...counter, absent: refusals.get(index) ?? targetEnded };
    const partial = shortfalls.get(index);
    return partial ? { ...counter, partial } : counter;
  });
}

function blockOf({ site, counters }: OpenGroup, id: number): Block {
  const followsTasks = site.scope.cpu < 0 || site.scope.cgroup !== undefined;
  return { id, place: site.place, counters, clock: followsTasks ? "task" : "wall" };
}

/** Top-down shares are not counters: only the kernel can turn their register into counts. */
function canReadDirectly(plan: Plan, { site, counters }: OpenGroup): boolean {
  const isCounter = (index: number): boolean => !plan.counters[index]?.encoding?.constraint.free;
  return site.userAccess !== undefined && counters.every(isCounter);
}

/** Opens a plan through the kernel's perf events. What the kernel refuses is absent, with why. */
export function openPlan(system: System, plan: Plan, commandPid?: number): OpenCounters {
  const { perf, simulation } = system.host;
  const opener = attach(system, plan, commandPid);
  const laneOf = laneChooser();
  const groups = opener.groups
    .map((group) => ({ group, leader: group.handles[0] ?? -1, lane: laneOf(group.site.scope.cpu) }))
    .sort((a, b) => a.lane - b.lane);
  const counters = countersAsOpened(plan, opener);
  return {
    counters,
    layout: {
      blocks: groups.map(({ group }, id) => blockOf(group, id)),
      holes: opener.holes.filter(({ counter }) => !counters[counter]?.absent),
    },
    blocks: groups.map(
      ({ group, leader, lane }): NativeBlock => ({
        ...perf.address(leader),
        values: group.handles.length,
        lane,
        ...(canReadDirectly(plan, group) && { ownMembers: [...group.handles] }),
      }),
    ),
    enable() {
      for (const { group, leader } of groups) {
        if (simulation || !group.site.flags.enableOnExec) perf.enable(leader);
      }
    },
    close: () => opener.closeAll(),
  };
}
