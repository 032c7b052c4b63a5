import type { CountingModel } from "./counting/signal.js";
import type { Driver } from "./kernel/driver.js";
import type { Layout } from "./layout.js";

/** One simulated machine: its shape, what its hardware counts, and its kernel's drivers. */
export interface Blueprint {
  readonly arch: "x86_64" | "aarch64";
  /** The fields of `/proc/cpuinfo` that every CPU has in common. */
  readonly cpuinfo: Readonly<Record<string, string | number>>;
  readonly layout: Layout;
  readonly counting: CountingModel;
  readonly drivers: readonly Driver[];
  /** The CPU that a task runs on in each phase. Absent: CPU 0. */
  readonly taskCpus?: readonly number[];
}

/** The ways in which a machine can differ from its blueprint. */
export interface Variants {
  /** Programmable and fixed counters run 60,000 times as fast, so that they soon wrap. */
  readonly fast: boolean;
  /** The NMI watchdog counts cycles on every CPU. */
  readonly watchdog: boolean;
  /** Another user holds general counter 0 of every CPU. */
  readonly busy: boolean;
}

/** The `cpuinfo` of an Intel processor of family 6. */
export function intelCpuinfo(model: number, stepping: number, name: string): Blueprint["cpuinfo"] {
  return {
    vendor_id: "GenuineIntel",
    "cpu family": 6,
    model,
    "model name": name,
    stepping,
    flags: "fpu tsc msr lm constant_tsc arch_perfmon nonstop_tsc aperfmperf",
  };
}
