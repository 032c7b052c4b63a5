import type { FormulaTable } from "./formula-table.js";
import {
  flopsTo512Bits,
  loadMisses,
  mesh,
  pageWalks,
  remoteLoads,
  remoteMisses,
  remoteShare,
  slotTopdown,
} from "./intel-shared.js";

const cpus = /^GenuineIntel-6-A[DE]\b/;

/** Granite Rapids, which counts the two halves of a memory channel apart. */
export const graniteRapids: readonly FormulaTable[] = [
  { cpus, ...slotTopdown },
  {
    cpus,
    terms: {
      _misbooked_clears: "0",
      _reads: "UNC_M_CAS_COUNT_SCH0.RD + UNC_M_CAS_COUNT_SCH1.RD",
      _writes: "UNC_M_CAS_COUNT_SCH0.WR + UNC_M_CAS_COUNT_SCH1.WR",
    },
    metrics: {
      ...loadMisses,
      ...pageWalks,
      ...flopsTo512Bits,
      ...mesh,
      ...remoteShare,
      "memory-read-bandwidth": "64 * _reads / _nanoseconds",
      "memory-write-bandwidth": "64 * _writes / _nanoseconds",
      // This clock ticks once in four transfers, so a line takes two of its cycles.
      "memory-utilization": "2 * (_reads + _writes) / UNC_M_CLOCKTICKS",
      "dram-page-hit-rate": "1 - UNC_M_ACT_COUNT.ALL / (_reads + _writes)",
    },
  },
  { cpus, scope: "task", terms: remoteLoads },
  { cpus, scope: "cpus", terms: remoteMisses },
];
