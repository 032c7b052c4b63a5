import type { FormulaTable } from "./formula-table.js";

// The model is Quartz's (Hewlett Packard Labs). Events go by name, since their codes differ.

/** The remainder of the whole part by more than it can be: rounds down, as the model does. */
const whole = (cycles: string): string => `(${cycles}) % 1e19`;

const missWeight = "it takes a load from memory to stall as long as 7 from the L3";
const typicalLatencies = "it weighs local and remote loads as 90 ns to 150 ns";

/** Of the cycles stalled on loads that missed the L2, the share of those that missed the L3 too. */
const byWeight = (hits: string): string =>
  `CYCLE_ACTIVITY.STALLS_L2_PENDING * d_ratio(7 * _memory_loads, 7 * _memory_loads + ${hits})`;

const loadsOf = (event: string): FormulaTable["terms"] => ({
  _local_loads: `${event}.LOCAL_DRAM`,
  _remote_loads: `${event}.REMOTE_DRAM`,
  _memory_loads: "_local_loads + _remote_loads",
});

export const stalls: readonly FormulaTable[] = [
  {
    cpus: /^GenuineIntel-6-2D\b/,
    assumptions: { _stalls: missWeight },
    terms: {
      ...loadsOf("MEM_LOAD_UOPS_LLC_MISS_RETIRED"),
      _stalls: `d_ratio(CYCLE_ACTIVITY.STALLS_L2_PENDING * 7 * MEM_LOAD_UOPS_RETIRED.LLC_MISS,
        7 * MEM_LOAD_UOPS_RETIRED.LLC_MISS + MEM_LOAD_UOPS_RETIRED.LLC_HIT)`,
    },
  },
  {
    cpus: /^GenuineIntel-6-3E\b/,
    assumptions: { _stalls: missWeight },
    terms: {
      ...loadsOf("MEM_LOAD_UOPS_LLC_MISS_RETIRED"),
      _stalls: byWeight("MEM_LOAD_UOPS_LLC_HIT_RETIRED.XSNP_NONE"),
    },
  },
  {
    cpus: /^GenuineIntel-6-(3F|4F)\b/,
    assumptions: { _stalls: missWeight },
    terms: {
      ...loadsOf("MEM_LOAD_UOPS_L3_MISS_RETIRED"),
      _stalls: byWeight("MEM_LOAD_UOPS_L3_HIT_RETIRED.XSNP_NONE"),
    },
  },
  {
    // From Skylake on the hardware counts what had to be estimated before.
    cpus: /^GenuineIntel-6-(55|6A|6C|8F|CF|AD|AE)\b/,
    terms: { ...loadsOf("MEM_LOAD_L3_MISS_RETIRED"), _stalls: "CYCLE_ACTIVITY.STALLS_L3_MISS" },
  },
  {
    cpus: /^GenuineIntel-6-(2D|3E|3F|4F|55|6A|6C|8F|CF|AD|AE)\b/,
    assumptions: { _remote_weight: typicalLatencies },
    terms: {
      _remote_weight: "d_ratio(150 * _remote_loads, 150 * _remote_loads + 90 * _local_loads)",
    },
    metrics: {
      "memory-stall-cycles": whole("_stalls"),
      "remote-memory-stall-cycles": whole("_stalls * _remote_weight"),
      "local-memory-loads": "_local_loads",
      "remote-memory-loads": "_remote_loads",
    },
  },
];
