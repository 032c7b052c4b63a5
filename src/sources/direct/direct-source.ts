import { everyTurn } from "../../host/block-table.js";
import type { Host } from "../../host/host.js";
import type { Machine } from "../../model/machine.js";
import type { Plan } from "../../model/plan.js";
import type { Hole } from "../../model/run.js";
import type { Absence } from "../../model/value.js";
import { type FieldBlock, sourceBlock } from "../field-blocks.js";
import { openPerfEvents } from "../perf/perf-source.js";
import type { Driver, Drivers, Source, SourceBlock } from "../source.js";
import { demandsOf, type PlannedSet } from "./demands.js";
import { DirectAccess } from "./direct-access.js";
import { driverName, type Registers } from "./discover.js";
import { counterField, guardsOf } from "./register-blocks.js";
import type { Schedule, Shift } from "./schedule.js";

/** Counts a second that no counter exceeds: a queue of 255 entries, full at 4 GHz. */
const fastestRate = 1e12;

/** Why a set that would fit on its own gets no counters. */
const crowdedOut: Absence = {
  reason: "not-counted",
  detail: "pinned events or the NMI watchdog hold the counters that it needs",
  remedy: "Pin fewer events with :D, or run `sysctl kernel.nmi_watchdog=0`.",
};

const tooLarge: Absence = {
  reason: "not-counted",
  detail: "events of its group need the same registers",
  remedy: "Split the group.",
};

function maxRateOn({ simulation }: Host, schedules: readonly Schedule[]): number {
  const rate = schedules.reduce(
    (most, { box }) => Math.max(most, box.fastestRate ?? fastestRate),
    0,
  );
  return rate * (simulation?.speedUp ?? 1);
}

function blocksOf(
  { box, resident, turns }: Schedule<PlannedSet>,
  registers: Registers,
  maxRate: number,
): SourceBlock[] {
  const blockOf = (shift: Shift<PlannedSet>, rotation?: FieldBlock["rotation"]): SourceBlock => {
    const indexes = shift.sets.flatMap(({ counters }) => counters);
    const narrowest = Math.min(...shift.counters.map(({ bits }) => bits));
    const values = shift.counters.map((counter, at) => ({
      counter: indexes[at] as number,
      field: counterField(counter, registers),
    }));
    // The reader finds what shares are shares of in a block's first field.
    if (shift.shares) values.unshift(...values.splice(shift.shares.whole, 1));
    const alwaysOn = (rotation?.of ?? 1) === 1;
    return sourceBlock({
      place: shift.sets[0]?.place ?? {},
      cpu: box.cpu,
      values,
      guards: guardsOf(shift, registers),
      wrapNs: (2 ** narrowest / maxRate) * 1e9,
      rotation: shift.shares && alwaysOn ? everyTurn : rotation,
    });
  };
  return [
    ...(resident ? [blockOf(resident)] : []),
    ...turns.map((shift, turn) => blockOf(shift, { turn, of: turns.length })),
  ];
}

function holesOf({ box, unplaced }: Schedule<PlannedSet>): Hole[] {
  return unplaced.flatMap(({ events, counters, place }) => {
    const absent = box.arrange(events, () => 0n) ? crowdedOut : tooLarge;
    return counters.map((counter) => ({ counter, place, absent }));
  });
}

/** The same plan with only the software events that stand in braces with hardware ones. */
function guestsOf(plan: Plan): Plan {
  const groups = plan.groups.map((group) => ({
    ...group,
    counters: group.counters.filter((at) => plan.counters[at]?.encoding?.family !== group.family),
  }));
  return {
    ...plan,
    groups,
    reads: plan.reads.filter(({ group }) => groups[group]?.counters.length),
  };
}

/** Counts a plan's reads by programming the registers. */
function directDriver(access: DirectAccess): Driver {
  return (system, plan): Source => {
    const { demands, holes } = demandsOf(plan, access.boxes);
    const { claim, schedules } = access.claim(demands);
    try {
      const maxRate = maxRateOn(system.host, schedules);
      const blocks = schedules.flatMap((one) => blocksOf(one, access.registers, maxRate));
      const guests = openPerfEvents(system, guestsOf(plan));
      return {
        blocks: [...blocks, ...guests.blocks],
        holes: [...holes, ...schedules.flatMap(holesOf), ...guests.holes],
        maxRates: new Map(blocks.flatMap(({ block }) => block.counters.map((at) => [at, maxRate]))),
        enable() {
          claim.start();
          guests.enable?.();
        },
        rotate: (turn) => claim.rotate(turn),
        close() {
          try {
            claim.release();
          } finally {
            guests.close?.();
          }
        },
      };
    } catch (error) {
      claim.release();
      throw error;
    }
  };
}

/** What direct access changes in a system. Every write is appended to the file at `logPath`. */
export function directSystem(
  host: Host,
  machine: Machine,
  logPath?: string,
): { machine: Machine; drivers: Drivers; direct: DirectAccess } {
  const direct = new DirectAccess(host, machine, logPath);
  return {
    machine: direct.machine,
    drivers: new Map([[driverName, directDriver(direct)]]),
    direct,
  };
}
