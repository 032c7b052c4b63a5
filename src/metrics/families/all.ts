import { alderLake } from "./alder-lake.js";
import type { FormulaTable } from "./formula-table.js";
import { generic } from "./generic.js";
import { graniteRapids } from "./granite-rapids.js";
import { haswell } from "./haswell.js";
import { iceLake } from "./ice-lake.js";
import { neoverse } from "./neoverse.js";
import { netburst } from "./netburst.js";
import { sandyBridge } from "./sandy-bridge.js";
import { sapphireRapids } from "./sapphire-rapids.js";
import { sensors } from "./sensors.js";
import { skylake } from "./skylake.js";
import { stalls } from "./stalls.js";
import { zen } from "./zen.js";

/** By how their CPU keys start, since compiling every table's pattern would slow each start. */
const byMaker = {
  GenuineIntel: [
    sandyBridge,
    haswell,
    skylake,
    iceLake,
    sapphireRapids,
    graniteRapids,
    alderLake,
    netburst,
    stalls,
  ],
  AuthenticAMD: [zen],
  "0x": [neoverse],
};

/** The tables that hold for a CPU. Where several give a metric, they are tried in this order. */
export function formulaTablesFor(cpuKey: string): FormulaTable[] {
  const own = Object.entries(byMaker).find(([start]) => cpuKey.startsWith(start))?.[1] ?? [];
  return [...own, sensors, generic].flat().filter(({ cpus }) => cpus?.test(cpuKey) ?? true);
}
