import type { FormulaTable } from "./formula-table.js";

const x86 = /^\w+-\d+-/;
const noIdleClock = { lacks: "this processor has no clock that tells busy CPUs from idle ones" };

/** What the kernel's own event names, or other metrics, give on any processor. */
export const generic: readonly FormulaTable[] = [
  {
    terms: { _kilo_instructions: "instructions / 1000", _nanoseconds: "duration_time * 1e9" },
    metrics: {
      ipc: "instructions / cycles",
      "branch-miss-rate": "branch-misses / branches",
      "memory-bandwidth": "memory-read-bandwidth + memory-write-bandwidth",
      "arithmetic-intensity": "(flops-dp + flops-sp) / memory-bandwidth",
    },
  },
  {
    scope: "task",
    metrics: {
      "cpus-used": "task-clock / _nanoseconds",
      frequency: "cycles / task-clock",
    },
  },
  // A CPU's task-clock also runs while it idles. MPERF and ref-cycles tick with the time stamp
  // counter, but only while the CPU is awake, so they tell busy time from idle time.
  {
    cpus: x86,
    scope: "cpus",
    terms: { _tsc_ghz: "'msr/tsc/' / source_count('msr/tsc/') / _nanoseconds" },
    metrics: {
      "cpus-used": "'msr/mperf/' / 'msr/tsc/' * source_count('msr/tsc/')",
      frequency: "'msr/aperf/' / 'msr/mperf/' * _tsc_ghz",
    },
  },
  {
    cpus: /^GenuineIntel-/,
    scope: "cpus",
    metrics: {
      "cpus-used": [
        "ref-cycles / 'msr/tsc/' * source_count('msr/tsc/')",
        "ref-cycles / #system_tsc_freq / duration_time",
      ],
      frequency: ["cycles / ref-cycles * _tsc_ghz", "cycles / ref-cycles * #system_tsc_freq / 1e9"],
    },
  },
  { scope: "cpus", metrics: { "cpus-used": noIdleClock, frequency: noIdleClock } },
];
