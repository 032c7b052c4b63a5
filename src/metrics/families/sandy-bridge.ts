import type { FormulaTable } from "./formula-table.js";
import { memoryChannels } from "./intel-shared.js";

/** The memory channels of Sandy Bridge-EP and Ivy Bridge-EP, which many old archives hold. */
export const sandyBridge: readonly FormulaTable[] = [
  {
    cpus: /^GenuineIntel-6-2D\b/,
    recorded: true,
    terms: { _row_activations: "UNC_M_ACT_COUNT" },
    metrics: memoryChannels,
  },
  {
    cpus: /^GenuineIntel-6-3E\b/,
    recorded: true,
    terms: { _row_activations: "'uncore_imc/event=0x1,umask=0xb/'" },
    metrics: memoryChannels,
  },
];
