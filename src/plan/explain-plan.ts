import { hex } from "../bits/register-value.js";
import { findProcessor } from "../hardware/processors.js";
import type { Encoding, ResolvedEvent } from "../model/event.js";
import type { Machine } from "../model/machine.js";
import type { Plan } from "../model/plan.js";
import type { Request } from "../model/request.js";
import type { Absence } from "../model/value.js";
import { eventEntry, metricEntry, type Probe } from "./entries.js";
import type { ExplainedEvent, Explanation, Privilege } from "./explanation.js";
import { fieldsOf, flagsOf, needsOf } from "./fields.js";
import type { MachineLabel } from "./listing.js";
import { followsTasks } from "./reads.js";
import { tidy } from "./tidy.js";
import { eventKey } from "./want.js";

/** A request, and the plan that was made of it. */
interface Planned {
  readonly machine: Machine;
  readonly request: Request;
  readonly plan: Plan;
}

/** An event, and every counter that serves it. */
interface Use {
  readonly event: ResolvedEvent;
  readonly counters: number[];
  readonly implied: boolean;
}

/** A plan in the terms of the people who asked for it. */
export function explainPlan(
  planned: Planned,
  probe: Probe,
): Omit<Explanation, keyof MachineLabel | "target"> {
  const { request, plan } = planned;
  const groupOf = new Map(plan.groups.flatMap((is, group) => is.counters.map((at) => [at, group])));
  const groupsOf = (counters: readonly number[]): number[] =>
    [...new Set(counters.flatMap((at) => groupOf.get(at) ?? []))].sort((a, b) => a - b);
  const refusalOf = (counters: readonly number[]): Absence | undefined =>
    counters
      .flatMap((at) => plan.counters[at]?.encoding ?? [])
      .map(probe)
      .find(Boolean);

  const copies = plan.groups.map(() => 0);
  for (const { group } of plan.reads) copies[group] = (copies[group] ?? 0) + 1;
  const groups = plan.groups.map(({ family, counters, coverage, coverageUnknown }, at) => ({
    pmu: family,
    events: counters.flatMap((index) => plan.counters[index]?.counter.name ?? []),
    coverage: coverageUnknown ? null : coverage,
    copies: copies[at] ?? 0,
  }));
  return {
    events: usesOf(planned).flatMap((use) =>
      (use.event.encodings.length > 0 ? use.event.encodings : [undefined]).flatMap((encoding) => {
        const own = use.counters.filter(
          (at) => plan.counters[at]?.encoding?.family === encoding?.family,
        );
        // A metric for one kind of core has no use for its events on the other.
        if (use.implied && own.length === 0 && groupsOf(use.counters).length > 0) return [];
        const absent = absenceOf(use, own, plan) ?? refusalOf(own);
        return {
          ...eventEntry(use.event, encoding, absent),
          implied: use.implied,
          ...detailsOf(encoding, planned.machine),
          partial: plan.counters[own[0] ?? -1]?.counter.partial?.detail,
          groups: groupsOf(own),
        };
      }),
    ),
    metrics: request.metrics.map(({ metric }, at) => {
      const counters = Object.values(plan.metrics[at]?.inputs ?? {}).flat();
      const absent = plan.metrics[at]?.absent ?? refusalOf(counters);
      return { ...metricEntry(metric, absent), groups: groupsOf(counters) };
    }),
    groups,
    descriptors: {
      count: groups.reduce((sum, group) => sum + group.events.length * group.copies, 0),
      perThread: followsTasks(plan.target) && plan.target.kind !== "command",
    },
    privilege: privilegeOf(planned),
    notes: [...(plan.notes ?? []), ...notesOn(planned)],
  };
}

/** Each event once, however often it is listed or used. */
function usesOf({ request, plan }: Planned): Use[] {
  const uses = new Map<string, Use>();
  const add = (
    event: ResolvedEvent | undefined,
    counters: readonly number[],
    implied: boolean,
  ): void => {
    if (!event) return;
    const key = `${event.name} ${eventKey(event)}`;
    const known = uses.get(key) ?? { event, counters: [], implied };
    known.counters.push(...counters);
    uses.set(key, known);
  };
  const listed = tidy(request.groups).flatMap((group) => group.events);
  for (const [at, { counters, implied = false }] of plan.events.entries()) {
    add(listed[at], counters, implied);
  }
  for (const [at, { inputs }] of plan.metrics.entries()) {
    for (const [name, counters] of Object.entries(inputs)) {
      add(request.metrics[at]?.inputs.get(name), counters, true);
    }
  }
  return [...uses.values()];
}

/** Why the plan has no counter for an event on one family of PMUs. */
function absenceOf(use: Use, own: readonly number[], plan: Plan): Absence | undefined {
  if (own.some((at) => plan.counters[at]?.encoding)) return undefined;
  const stated = use.counters.map((at) => plan.counters[at]?.counter.absent).find(Boolean);
  return (
    stated ?? { reason: "not-counted", detail: "it is counted on the other kind of core only" }
  );
}

function detailsOf(
  encoding: Encoding | undefined,
  { pmus }: Machine,
): Pick<ExplainedEvent, "type" | "config2" | "fields" | "flags" | "needs"> {
  if (!encoding) return { fields: [], flags: [], needs: [] };
  const pmu = pmus.find(({ name }) => name === encoding.pmus[0]);
  return {
    ...(encoding.type !== undefined && { type: encoding.type }),
    ...(encoding.config2 !== 0n && { config2: hex(encoding.config2) }),
    fields: fieldsOf(encoding, pmu),
    flags: flagsOf(encoding),
    needs: needsOf(encoding, pmu),
  };
}

/** The levels of `perf_event_paranoid`, as the kernel's perf-security guide sets them out. */
function privilegeOf({ machine: { paranoid, pmus }, plan }: Planned): Privilege | null {
  const encodings = plan.counters.flatMap(({ encoding }) =>
    encoding?.wiring ? [] : (encoding ?? []),
  );
  if (encodings.length === 0) return null;
  if (!followsTasks(plan.target)) {
    return { paranoidAtMost: 0, paranoid, because: "it counts all that runs on a CPU" };
  }
  const watchesSibling = (encoding: Encoding): boolean =>
    fieldsOf(
      encoding,
      pmus.find(({ name }) => name === encoding.family),
    ).some(({ name }) => name === "any");
  if (encodings.some(watchesSibling)) {
    return { paranoidAtMost: 0, paranoid, because: "it counts both threads of a core" };
  }
  return encodings.some(({ modifiers }) => !modifiers.excludeKernel)
    ? {
        paranoidAtMost: 1,
        paranoid,
        because: "it counts in kernel mode too. At 2, counts are of user mode only",
      }
    : { paranoidAtMost: 2, paranoid, because: "it counts your own programs in user mode only" };
}

function notesOn({ machine, plan }: Planned): string[] {
  const isCore = (family: string): boolean =>
    machine.pmus.some((pmu) => pmu.family === family && pmu.role === "core");
  const rotating = plan.groups.filter(({ coverage }) => coverage < 1);
  const isAlone = (at: number): boolean => plan.counters[at]?.encoding?.constraint.alone === true;
  const absences = [...plan.counters.map(({ counter }) => counter), ...plan.metrics];
  return [
    absences.some(({ absent }) => absent?.reason === "no-pmu") &&
      findProcessor(machine.cpuKey) &&
      !machine.pmus.some((pmu) => pmu.role === "core") &&
      `Add --cpu ${machine.cpuKey} to see how this CPU would count it with its PMU exposed.`,
    rotating.some(({ coverage }) => coverage > 0) &&
      "Groups that do not fit side by side take turns, so their counts are estimates.",
    rotating.some(({ coverage }) => coverage === 0) &&
      "More events are pinned than there are counters; those at 0% never count.",
    machine.nmiWatchdog &&
      rotating.some(({ family }) => isCore(family)) &&
      "The NMI watchdog holds one counter; `sysctl kernel.nmi_watchdog=0` frees it.",
    plan.groups.some(({ coverageUnknown }) => coverageUnknown) &&
      "Where the number of counters is not known, only each metric's own events are grouped.",
    plan.groups.some(
      (group) =>
        group.counters.some(isAlone) &&
        !machine.pmus.some(({ family, driver }) => driver && family === group.family) &&
        plan.groups.some((other) => other !== group && other.family === group.family),
    ) &&
      "An event that should be taken alone has its own group, but the kernel may run others beside it. Count it in a run of its own to be sure.",
  ].filter((note) => typeof note === "string");
}
