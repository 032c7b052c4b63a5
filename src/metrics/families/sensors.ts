import type { FormulaTable } from "./formula-table.js";

/** What sensors give. Their names hide the source, so one formula serves every machine. */
export const sensors: readonly FormulaTable[] = [
  {
    metrics: {
      "package-power": "energy-pkg / duration_time",
      "dram-power": "energy-ram / duration_time",
      "package-energy": "energy-pkg",
      "package-temperature": "package-temp",
      "throttled-share": "throttled-time / source_count(throttled-time) / duration_time",
      "uncore-frequency": "uncore-clock / source_count(uncore-clock) / _nanoseconds",
      "io-read-bandwidth": "io-read-bytes / _nanoseconds",
      "io-write-bandwidth": "io-write-bytes / _nanoseconds",
      "fabric-receive-bandwidth": "fabric-receive-bytes / _nanoseconds",
      "fabric-transmit-bandwidth": "fabric-transmit-bytes / _nanoseconds",
    },
  },
  {
    cpus: /^GenuineIntel-6-6[AC]\b/,
    metrics: {
      "memory-read-bandwidth": "dram-read-bytes / _nanoseconds",
      "memory-write-bandwidth": "dram-write-bytes / _nanoseconds",
    },
  },
];
