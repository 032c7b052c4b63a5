import type { FormulaTable } from "./formula-table.js";
import { generic } from "./generic.js";

/** Where several tables give a metric, their formulas are tried in this order. */
export const formulaTables: readonly (readonly FormulaTable[])[] = [generic];
