import { hex } from "../bits/register-value.js";
import type { Plan } from "../model/plan.js";
import type { ExplainedWrite, Explanation } from "../plan/explanation.js";
import { targetOf } from "../sources/direct/box.js";
import { demandsOf, type PlannedSet } from "../sources/direct/demands.js";
import type { DirectAccess } from "../sources/direct/direct-access.js";
import type { Schedule } from "../sources/direct/schedule.js";
import { requireWholeCpus } from "./access.js";

/** The share of time that each group counts, on the box where it does worst. */
function coverageOf(schedules: readonly Schedule<PlannedSet>[]): Map<number, number> {
  const coverage = new Map<number, number>();
  const allow = (sets: readonly PlannedSet[], share: number): void => {
    for (const { group } of sets) coverage.set(group, Math.min(share, coverage.get(group) ?? 1));
  };
  for (const { resident, turns, unplaced } of schedules) {
    allow(resident?.sets ?? [], 1);
    for (const { sets } of turns) allow(sets, 1 / turns.length);
    allow(unplaced, 0);
  }
  return coverage;
}

/** Replaces what an explanation says of the kernel's scheduling by what direct access would do. */
export function explainDirect(
  explained: Explanation,
  plan: Plan,
  access: DirectAccess,
): Explanation {
  requireWholeCpus(plan.target);
  const { schedules, writes, view } = access.preview(demandsOf(plan, access.boxes).demands);
  const coverage = coverageOf(schedules);
  const groups = explained.groups.map((group, at) => ({
    ...group,
    coverage: coverage.get(at) ?? group.coverage,
  }));
  const isDirect = (family: string): boolean =>
    access.machine.pmus.some((pmu) => pmu.family === family && access.programs(pmu));
  const perfDescriptors = groups
    .filter(({ pmu }) => !isDirect(pmu))
    .reduce((sum, { events, copies }) => sum + events.length * copies, 0);
  const listed = writes.map(({ control: { register, name }, value }): ExplainedWrite => {
    const [space, target] = [register.space, targetOf(register)];
    const [address, before] = [hex(BigInt(register.address)), hex(view(register))];
    return { register: name, space, target, address, before, value: hex(value) };
  });
  const files = new Set(listed.map(({ space, target }) => `${space} ${target}`)).size;
  return {
    ...explained,
    groups,
    // Each device file is opened once for reading and once for writing.
    descriptors: { count: perfDescriptors + 2 * files, perThread: false },
    privilege: perfDescriptors > 0 ? explained.privilege : null,
    notes: [...explained.notes, ...access.notesOn(plan)],
    writes: listed,
  };
}
