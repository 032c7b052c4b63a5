import { formatCpuList } from "../bits/cpu-list.js";
import { hex } from "../bits/register-value.js";
import type { Encoding } from "../model/event.js";
import type { Cpu } from "../model/machine.js";
import type { PlannedCounter } from "../model/plan.js";
import type { Counter } from "../model/run.js";
import { type Draft, isLeader } from "./braces.js";
import { asksFor } from "./coverage.js";
import type { Pool } from "./pool.js";
import type { Want } from "./want.js";

/** A group's members in the order of opening. */
export function leaderFirst({ wants, pool }: Draft): readonly Want[] {
  if (pool.role !== "core") return wants;
  // The kernel gives a fixed counter to the first event that can use it, so one that was spelled
  // for a general counter comes after those that were not.
  const rank = (want: Want): number =>
    isLeader(want, wants) ? -1 : Number(want.encoding.verbatim === true);
  return wants.toSorted((a, b) => rank(a) - rank(b));
}

/** The counter that a want becomes in a group. */
export function counterOf(want: Want, draft: Draft, leads: boolean): PlannedCounter {
  const { name, unit, gauge, bitSet, averaged, origin } = want.event;
  const { wiring } = want.encoding;
  const scale = wiring?.scale ?? want.event.scale;
  // The kernel accepts these two flags on a leader only, where they hold for the whole group.
  const { pinned: _pinned, exclusive: _exclusive, ...own } = want.encoding.modifiers;
  const modifiers = {
    ...own,
    ...(leads && asksFor(draft, "pinned") && { pinned: true }),
    ...(leads && asksFor(draft, "exclusive") && { exclusive: true }),
  };
  // A guest in another PMU's group cannot take its type from the group's reads.
  const type = want.encoding.type ?? (want.pool === draft.pool ? undefined : soleType(want.pool));
  const encoding = { ...want.encoding, modifiers, ...(type !== undefined && { type }) };
  const counter = {
    name,
    pmu: encoding.family,
    encoding: wiring ? { origin: wiring.origin } : inHex(encoding, type ?? soleType(want.pool)),
    ...(unit !== "" && { unit }),
    ...(scale !== 1 && { scale }),
    ...(gauge && { gauge }),
    ...(bitSet && { bitSet }),
    ...(averaged && { averaged }),
    ...(origin && { origin }),
  };
  return { counter, encoding };
}

/** Each unit of a family has its own type, so only a lone PMU's can be stated. */
function soleType({ pmus }: Pool): number | undefined {
  return pmus.length === 1 ? pmus[0].type : undefined;
}

/** Fields that are 0 are left out, to keep a recording's header small. */
function inHex(encoding: Encoding, type: number | undefined): Record<string, string> {
  const { config, config1, config2, config3, modifiers } = encoding;
  const fields: Record<string, string> = type === undefined ? {} : { type: hex(BigInt(type)) };
  fields.config = hex(config);
  for (const [field, value] of Object.entries({ config1, config2, config3, ...modifiers })) {
    if (value) fields[field] = hex(BigInt(value));
  }
  return fields;
}

/** One of the counters whose sum is an event. */
export interface Term {
  readonly index: number;
  readonly pool: Pool;
}

/** What a counter must say about itself where its PMU covers only some kinds of core. */
export function hybridFields(
  { index, pool }: Term,
  sum: readonly Term[],
  target: { cpus: readonly Cpu[]; followsTasks: boolean },
): Pick<Counter, "partners" | "partial"> {
  const own = pool.pmus[0].scope ? undefined : pool.pmus[0].cpus;
  if (pool.role !== "core" || !own || target.cpus.every(({ cpu }) => own.includes(cpu))) return {};
  const reached = new Set(sum.flatMap((term) => term.pool.pmus[0].cpus ?? []));
  const covered = target.cpus.filter(({ cpu }) => reached.has(cpu));
  const whole = covered.length === target.cpus.length;
  // Unless every kind is counted, time on a kind that is not would pass for multiplexing.
  const partners = whole ? sum.map((term) => term.index).filter((other) => other !== index) : [];
  const partial = { reason: "unsupported", detail: onlyOn(covered) } as const;
  return {
    ...(target.followsTasks && { partners }),
    // A task's count on one kind is never scaled, so it may fall short even for that kind.
    ...(!whole && { partial: target.followsTasks ? partial : { ...partial, otherKinds: true } }),
  };
}

function onlyOn(cpus: readonly Cpu[]): string {
  const list = `CPUs ${formatCpuList(cpus.map(({ cpu }) => cpu))}`;
  const kinds = [...new Set(cpus.flatMap(({ kind }) => kind ?? []))].join(" and ");
  return kinds ? `counted on ${kinds} cores only (${list})` : `counted on ${list} only`;
}
