import type { Processor } from "./processor.js";

/** Every processor that has a table. */
export const processors: readonly Processor[] = [];

/** Variant and revision tell the steppings of an Arm core apart, and do not change its PMU. */
function withoutRevision(midr: string): string {
  return midr.replace(/^0x0{8}(..).(....).$/, (_, maker, part) => `0x00000000${maker}0${part}0`);
}

/** The table for a key as `Machine.cpuKey` spells it. */
export function findProcessor(cpuKey: string | null): Processor | undefined {
  if (cpuKey === null) return undefined;
  const key = withoutRevision(cpuKey);
  return processors.find((processor) => processor.keys.test(key));
}
