import type { FormulaTable } from "./formula-table.js";
import {
  flopsTo256Bits,
  loadMisses,
  pageWalks,
  singleSocket,
  slotTopdown,
} from "./intel-shared.js";

const cpus = /^GenuineIntel-6-(97|9A|B7|BA|BF)\b/;
const noFlops = { lacks: "efficiency cores do not count floating-point operations" };

/** Alder and Raptor Lake. */
export const alderLake: readonly FormulaTable[] = [
  { cpus, kind: "performance", ...slotTopdown },
  {
    cpus,
    kind: "performance",
    terms: { _misbooked_clears: "0" },
    metrics: { ...loadMisses, ...flopsTo256Bits },
  },
  {
    cpus,
    kind: "efficiency",
    terms: { _slots: "5 * cycles" },
    metrics: {
      "l1-mpki": { lacks: "efficiency cores do not count level 1 misses" },
      "l2-mpki":
        "(MEM_LOAD_UOPS_RETIRED.L3_HIT + MEM_LOAD_UOPS_RETIRED.DRAM_HIT) / _kilo_instructions",
      "l3-mpki": "MEM_LOAD_UOPS_RETIRED.DRAM_HIT / _kilo_instructions",
      "flops-dp": noFlops,
      "flops-sp": noFlops,
      retiring: "TOPDOWN_RETIRING.ALL / _slots",
      "bad-speculation": "1 - retiring - frontend-bound - backend-bound",
      "frontend-bound": "TOPDOWN_FE_BOUND.ALL / _slots",
      "backend-bound": "TOPDOWN_BE_BOUND.ALL / _slots",
    },
  },
  {
    cpus,
    metrics: {
      ...pageWalks,
      ...singleSocket,
      "memory-read-bandwidth": "64 * 'uncore_imc_free_running/data_read/' / _nanoseconds",
      "memory-write-bandwidth": "64 * 'uncore_imc_free_running/data_write/' / _nanoseconds",
      "dram-page-hit-rate": "1 - UNC_M_ACT_COUNT_TOTAL / (UNC_M_CAS_COUNT_RD + UNC_M_CAS_COUNT_WR)",
      "arithmetic-intensity": noFlops,
    },
  },
];
