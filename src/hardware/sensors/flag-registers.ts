import type { SensorName } from "./quantities.js";

// Sources: Linux's msr-index.h and turbostat, and EDK II's MSR definitions.

/** A package's MSR in which each bit tells of one condition. */
export interface FlagRegister {
  readonly name: SensorName;
  /** Matches the CPU key. The address and the meanings both depend on the model. */
  readonly cpus: RegExp;
  readonly address: number;
  /** As `Counter.bitSet`. */
  readonly words: readonly string[];
}

/** A log bit stays set until somebody clears it, so it may tell of a time before the run. */
const logged = (word: string): string => word && `${word}-logged`;

/** Bit b says "now", and bit b + 16 is its log. */
function limitReasons(named: Readonly<Record<number, string>>): string[] {
  const now = Array.from({ length: 16 }, (_, bit) => named[bit] ?? "");
  return [...now, ...now.map(logged)];
}

/** Each alarm is followed by its log. The bits above them hold the temperature. */
const alarms = ["thermal", "prochot", "critical", "threshold-1", "threshold-2", "power-limit"];

const heat = { 0: "prochot", 1: "thermal", 6: "regulator-hot", 8: "electrical" };
const powerLimits = { 10: "power-limit-1", 11: "power-limit-2" };
const turbo = { 12: "multi-core-turbo", 13: "turbo-transitions" };
const skylakeRing = { ...heat, ...powerLimits, 5: "average-thermal", 7: "regulator-current" };

const haswellServers = /^GenuineIntel-6-(3F|4F|56)\b/;
const haswellClients = /^GenuineIntel-6-(3C|45|46)\b/;
// From Skylake on, 0x690 is a branch record that reads without error, so models are listed.
const skylakes = /^GenuineIntel-6-(4E|5E|55|8E|9E|A5|A6)\b/;
const skylakeServers = /^GenuineIntel-6-55\b/;
const laterClients = /^GenuineIntel-6-(4E|5E|8E|9E|A5|A6|7D|7E|8C|8D|A7|97|9A|B7|BA|BF)\b/;

const serverCore = limitReasons({
  ...heat,
  2: "power-budget",
  3: "platform",
  5: "low-utilization",
  10: "multi-core-turbo",
  13: "below-base",
  14: "below-turbo",
  15: "below-request",
});
const skylakeCore = limitReasons({ ...skylakeRing, ...turbo, 4: "residency" });

const flagRegisters: readonly FlagRegister[] = [
  {
    name: "thermal-status",
    cpus: /^GenuineIntel-6-/,
    address: 0x1b1,
    words: alarms.flatMap((word) => [word, logged(word)]),
  },
  {
    name: "core-limit-reasons",
    cpus: haswellServers,
    address: 0x690,
    words: serverCore,
  },
  // Manuals describe 0x64f for clients only. A recording from a Skylake-SP that had been throttled
  // has bits 13 to 15 and the log of bit 2 set, and no log of 10 or 11: the earlier servers' layout.
  { name: "core-limit-reasons", cpus: skylakeServers, address: 0x64f, words: serverCore },
  {
    name: "core-limit-reasons",
    cpus: haswellClients,
    address: 0x690,
    words: limitReasons({
      ...heat,
      ...powerLimits,
      ...turbo,
      4: "graphics-driver",
      5: "low-utilization",
      9: "core-power",
    }),
  },
  { name: "core-limit-reasons", cpus: laterClients, address: 0x64f, words: skylakeCore },
  {
    name: "ring-limit-reasons",
    cpus: haswellClients,
    address: 0x6b1,
    words: limitReasons({ ...heat, ...powerLimits }),
  },
  { name: "ring-limit-reasons", cpus: skylakes, address: 0x6b1, words: limitReasons(skylakeRing) },
];

/** Undefined if this processor is not known to have such a register. */
export function flagRegister(name: string, cpuKey: string | null): FlagRegister | undefined {
  return flagRegisters.find((row) => row.name === name && row.cpus.test(cpuKey ?? ""));
}
