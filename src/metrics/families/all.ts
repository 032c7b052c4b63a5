import { alderLake } from "./alder-lake.js";
import type { FormulaTable } from "./formula-table.js";
import { generic } from "./generic.js";
import { graniteRapids } from "./granite-rapids.js";
import { haswell } from "./haswell.js";
import { iceLake } from "./ice-lake.js";
import { neoverse } from "./neoverse.js";
import { sapphireRapids } from "./sapphire-rapids.js";
import { sensors } from "./sensors.js";
import { skylake } from "./skylake.js";
import { zen } from "./zen.js";

/** Where several tables give a metric, their formulas are tried in this order. */
export const formulaTables: readonly (readonly FormulaTable[])[] = [
  haswell,
  skylake,
  iceLake,
  sapphireRapids,
  graniteRapids,
  alderLake,
  zen,
  neoverse,
  sensors,
  generic,
];
