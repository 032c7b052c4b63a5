import type { FormulaTable } from "../formula-table.js";

const noIdleClock = { lacks: "the Pentium 4 has no clock that tells busy CPUs from idle ones" };

/** The Pentium 4, under direct access. As on later processors, x87 arithmetic is left out. */
export const netburstFormulas = (): FormulaTable[] => [
  {
    metrics: {
      "l1-mpki": "replay_event.L1_LD_MISS / _kilo_instructions",
      "l2-mpki": "replay_event.L2_LD_MISS / _kilo_instructions",
      "tlb-mpki": "page_walk_type.DTMISS / _kilo_instructions",
      "flops-dp": "(FP_RETIRED.SCALAR_DP + 2 * FP_RETIRED.PACKED_DP) / _nanoseconds",
      "flops-sp": "(FP_RETIRED.SCALAR_SP + 4 * FP_RETIRED.PACKED_SP) / _nanoseconds",
    },
  },
  { scope: "cpus", metrics: { "cpus-used": noIdleClock, frequency: noIdleClock } },
];
