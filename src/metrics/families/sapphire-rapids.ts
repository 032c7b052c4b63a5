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

const cpus = /^GenuineIntel-6-(8F|CF)\b/;

/** Sapphire and Emerald Rapids. A channel's two 32-bit halves are counted as one of 64 bits. */
export const sapphireRapids: readonly FormulaTable[] = [
  { cpus, ...slotTopdown },
  {
    cpus,
    terms: { _misbooked_clears: "0", _row_activations: "UNC_M_ACT_COUNT.ALL" },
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
