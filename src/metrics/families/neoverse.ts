import type { FormulaTable } from "./formula-table.js";

// Source: the events' descriptions in the Arm architecture, and Linux's lists for these cores.

/** Matches a MIDR of Arm's own, whatever its variant and revision. */
const parts = (numbers: string): RegExp => new RegExp(`^0x0*41.f(${numbers}).$`, "i");
const [n1, v1, n2, v2] = ["d0c", "d40", "d49", "d4f"];

const noSlots = { lacks: "Neoverse N1 does not count pipeline slots" };
const noFlops = { lacks: "Neoverse does not count completed operations by precision" };
const offCore = { lacks: "on Arm this is counted outside the cores, differently on each chip" };

export const neoverse: readonly FormulaTable[] = [
  {
    cpus: parts(`${n1}|${v1}|${n2}|${v2}`),
    metrics: {
      "l1-mpki": "L1D_CACHE_REFILL / _kilo_instructions",
      "l2-mpki": "L2D_CACHE_REFILL / _kilo_instructions",
      "l3-mpki": "LL_CACHE_MISS_RD / _kilo_instructions",
      "tlb-mpki": "DTLB_WALK / _kilo_instructions",
      "flops-dp": noFlops,
      "flops-sp": noFlops,
      "memory-read-bandwidth": offCore,
      "memory-write-bandwidth": offCore,
      "memory-utilization": offCore,
      "memory-latency": offCore,
      "dram-page-hit-rate": offCore,
      "remote-memory-share": offCore,
      "link-bandwidth": offCore,
    },
  },
  {
    cpus: parts(n1),
    metrics: {
      retiring: noSlots,
      "bad-speculation": noSlots,
      "frontend-bound": noSlots,
      "backend-bound": noSlots,
    },
  },
  // A mispredicted branch stalls the pipeline for four cycles. They are bad speculation, and are
  // taken from the end that counted them.
  {
    cpus: parts(`${v1}|${n2}|${v2}`),
    terms: {
      _issuing: "1 - (STALL_SLOT - _phantom_stalls) / _slots",
      _useful: "OP_RETIRED / OP_SPEC",
      _mispredicts: "BR_MIS_PRED / cycles",
    },
    metrics: {
      retiring: "_issuing * _useful",
      "bad-speculation": "_issuing - retiring + 4 * _mispredicts",
      "frontend-bound":
        "(STALL_SLOT_FRONTEND - _phantom_stalls) / _slots - _front_cycles * _mispredicts",
      "backend-bound": "STALL_SLOT_BACKEND / _slots - (4 - _front_cycles) * _mispredicts",
    },
  },
  { cpus: parts(v1), terms: { _slots: "8 * cycles", _front_cycles: "4", _phantom_stalls: "0" } },
  { cpus: parts(v2), terms: { _slots: "8 * cycles", _front_cycles: "1", _phantom_stalls: "0" } },
  {
    cpus: parts(n2),
    terms: {
      _slots: "5 * cycles",
      _front_cycles: "1",
      // Before revision r0p3, one front-end stall too many is counted in every cycle.
      _phantom_stalls: "0 if strcmp_cpuid_str(0x410fd493) else cycles",
    },
  },
];
