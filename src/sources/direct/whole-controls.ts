import { badInput } from "../../errors/pmu-error.js";
import { fixedCountersOf } from "../../events/fixed-control.js";
import { eventSelect } from "../../hardware/registers/intel-core.js";
import { counterEnable } from "../../hardware/registers/intel-unit.js";
import type { Encoding } from "../../model/event.js";
import type { Box } from "./box.js";
import type { Demand } from "./schedule.js";

/** What a box's registers are to hold, as older tools' input files give it. */
export interface WholeControls {
  /** The control of each general counter, by its number. The enable bit is added. */
  readonly general?: ReadonlyMap<number, bigint>;
  /** Of a CPU: IA32_FIXED_CTR_CTRL. Of a unit: anything but 0 starts its fixed counter. */
  readonly fixed?: bigint;
  /** Of a unit: its filters, from filter 0. Those left out are 0. */
  readonly filters?: readonly bigint[];
  /** Of a CPU: the values of offcore and front-end registers, by the counter that uses each. */
  readonly extras?: ReadonlyMap<number, { readonly register: number; readonly value: bigint }>;
}

type Parts = Pick<Encoding, "config" | "constraint"> & Partial<Encoding>;

function coreEvents({ general = new Map(), fixed = 0n, extras }: WholeControls): Parts[] {
  const { user, kernel, enable, anyThread } = eventSelect;
  const programmed = [...general].map(([counter, control]: [number, bigint]): Parts => {
    const extra = extras?.get(counter);
    return {
      config: control & ~(user | kernel | enable),
      modifiers: { excludeUser: !(control & user), excludeKernel: !(control & kernel) },
      constraint: {
        general: [counter],
        ...(extra && { extra: { registers: [extra.register], value: extra.value } }),
      },
    };
  });
  const enabled = fixedCountersOf(fixed);
  if (!enabled) throw badInput("There are only four fixed counters.", "Clear the bits from 16 up.");
  const counting = enabled.map(
    (counter): Parts => ({
      config: counter.config | (counter.anyThread ? anyThread : 0n),
      modifiers: { excludeUser: !counter.user, excludeKernel: !counter.kernel },
      constraint: { general: [], fixed: counter.number },
    }),
  );
  return [...programmed, ...counting];
}

function unitEvents({ general = new Map(), fixed, filters = [] }: WholeControls): Parts[] {
  if (filters.some((filter) => filter >> 32n !== 0n)) {
    throw badInput("A filter has more than 32 bits.", "Give each filter its own value.");
  }
  const value = filters.reduce((word, filter, at) => word | (filter << BigInt(32 * at)), 0n);
  const filter = { mask: (1n << BigInt(32 * filters.length)) - 1n, value };
  const programmed = [...general].map(
    ([counter, control]: [number, bigint]): Parts => ({
      config: control & ~counterEnable,
      config1: value,
      constraint: { general: [counter], filter },
    }),
  );
  return [
    ...programmed,
    ...(fixed ? [{ config: 0xffn, constraint: { general: [], fixed: 0 } }] : []),
  ];
}

/**
 * Asks a box for exactly these counters and values, all at once. The events are the general
 * counters in the order given, then the fixed ones by number.
 */
export function wholeControls(box: Box, controls: WholeControls): Demand {
  const parts = box.socket === undefined ? coreEvents(controls) : unitEvents(controls);
  const plain = { family: box.pmu, pmus: [box.pmu], config1: 0n, config2: 0n, modifiers: {} };
  const events = parts.map((part) => ({ ...plain, verbatim: true, ...part }));
  const absent = events.map((event) => box.refusal(event)).find(Boolean);
  if (absent) throw badInput(`Cannot program ${box.pmu}: ${absent.detail}.`, absent.remedy ?? "");
  return { box, sets: [{ events }] };
}
