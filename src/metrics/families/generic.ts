import type { FormulaTable } from "./formula-table.js";

/** What the kernel's own event names give on any processor. */
export const generic: readonly FormulaTable[] = [
  {
    metrics: {
      ipc: "instructions / cycles",
      "branch-miss-rate": "branch-misses / branches",
    },
  },
  {
    scope: "task",
    metrics: {
      "cpus-used": "task-clock / 1e9 / duration_time",
      frequency: "cycles / task-clock",
    },
  },
  // A CPU's task-clock also runs while it idles. MPERF and ref-cycles tick with the time stamp
  // counter, but only while the CPU is awake, so they tell busy time from idle time.
  {
    scope: "cpus",
    terms: { _tsc_ghz: "'msr/tsc/' / source_count('msr/tsc/') / duration_time / 1e9" },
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
];
