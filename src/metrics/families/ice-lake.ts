import type { FormulaTable } from "./formula-table.js";
import {
  flopsTo512Bits,
  loadMisses,
  memoryChannels,
  mesh,
  pageWalks,
  remoteLoads,
  remoteMisses,
  remoteShare,
  slotTopdown,
} from "./intel-shared.js";

const cpus = /^GenuineIntel-6-6[AC]\b/;

/** Ice Lake-SP and Ice Lake-D. */
export const iceLake: readonly FormulaTable[] = [
  { cpus, ...slotTopdown },
  {
    cpus,
    terms: {
      // One cycle of each pipeline clear, five slots, belongs to the back end.
      _misbooked_clears: "5 * INT_MISC.CLEARS_COUNT / slots",
      _row_activations: "UNC_M_ACT_COUNT.ALL",
    },
    metrics: {
      ...loadMisses,
      ...pageWalks,
      ...flopsTo512Bits,
      ...memoryChannels,
      ...mesh,
      ...remoteShare,
    },
  },
  { cpus, scope: "task", terms: remoteLoads },
  { cpus, scope: "cpus", terms: remoteMisses },
];
