import { flagRegister } from "../hardware/sensors/flag-registers.js";
import type { DraftCounter } from "./sheet.js";

/** The names by which one event is known. Results show the first; metrics may use any. */
const synonyms: readonly (readonly string[])[] = [
  ["instructions", "INST_RETIRED.ANY", "INST_RETIRED.ANY_P"],
  ["cycles", "cpu-cycles", "CPU_CLK_UNHALTED.THREAD", "CPU_CLK_UNHALTED.THREAD_P"],
  ["ref-cycles", "CPU_CLK_UNHALTED.REF_TSC"],
  ["branches", "branch-instructions", "BR_INST_RETIRED.ALL_BRANCHES"],
  ["branch-misses", "BR_MISP_RETIRED.ALL_BRANCHES"],
  ["slots", "TOPDOWN.SLOTS"],
  ["context-switches", "cs"],
  ["cpu-migrations", "migrations"],
  ["page-faults", "faults"],
  ["tsc", "msr/tsc/"],
  ["aperf", "msr/aperf/"],
  ["mperf", "msr/mperf/"],
  ["smi", "msr/smi/"],
  ["energy-pkg", "power/energy-pkg/"],
  ["energy-ram", "power/energy-ram/"],
  ["energy-cores", "power/energy-cores/"],
  ["dram-clock", "UNC_M_CLOCKTICKS"],
  ["UNC_M_CAS_COUNT.RD", "uncore_imc/cas_count_read/"],
  ["UNC_M_CAS_COUNT.WR", "uncore_imc/cas_count_write/"],
  // The vendor names the three kinds of row activation, but not their sum.
  ["uncore_imc/event=0x1,umask=0xb/"],
];

/** All the names of an event, the usual one first. */
export function namesOf(name: string): readonly string[] {
  const wanted = name.toLowerCase();
  return synonyms.find((names) => names.some((one) => one.toLowerCase() === wanted)) ?? [name];
}

/** Lets metrics and `-e` find a counter under these names and their synonyms too. */
export function alsoCalled(counter: DraftCounter, names: readonly string[]): DraftCounter {
  const all = new Set([...(counter.aliases ?? []), ...[counter.name, ...names].flatMap(namesOf)]);
  all.delete(counter.name);
  if (all.size > 0) counter.aliases = [...all];
  return counter;
}

/** Makes a register of flags a set of bits, where its meaning on this processor is known. */
export function sensorFacts(name: string, cpuKey: string | undefined): Partial<DraftCounter> {
  const bitSet = flagRegister(name, cpuKey ?? null)?.words;
  return bitSet ? { bitSet, gauge: undefined, hidden: undefined } : {};
}

/** No counter can gain more than this in a second, even at 6 GHz. */
export const highestRates = {
  clock: 1e10,
  instructions: 1e11,
  /** An occupancy event adds the length of a queue in every cycle. */
  anyEvent: 1e12,
  watts: 2000,
} as const;
