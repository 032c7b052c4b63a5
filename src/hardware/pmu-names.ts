import type { Pmu } from "../model/machine.js";

/** What the name of an event source says about it, on any processor. */
export interface PmuNaming {
  readonly role: Pmu["role"];
  readonly kind?: string;
  /** `socket` becomes `die` where the kernel names several CPUs of a socket. */
  readonly scope?: Pmu["scope"];
}

const namings: readonly (readonly [RegExp, PmuNaming])[] = [
  [/^(software|tracepoint|breakpoint|kprobe|uprobe|msr)$/, { role: "software" }],
  [/^(cpu|cpum_cf)$/, { role: "core" }],
  [/^cpu_core$/, { role: "core", kind: "performance" }],
  [/^cpu_(atom|lowpower)$/, { role: "core", kind: "efficiency" }],
  [/^(uncore_.*|power|cstate_pkg|amd_df|amd_nb|amd_umc_\d+)$/, { role: "uncore", scope: "socket" }],
  [/^amd_l3$/, { role: "uncore", scope: "l3" }],
  [/^(cstate_core|power_core)$/, { role: "uncore", scope: "core" }],
];

/** Undefined for a name that only the PMU's files can explain. */
export function pmuNaming(name: string): PmuNaming | undefined {
  return namings.find(([pattern]) => pattern.test(name))?.[1];
}

/** `uncore_imc` for `uncore_imc_3`. HiSilicon numbers the die as well: `hisi_sccl1_ddrc0`. */
export function unitFamily(name: string): string {
  const unnumbered = name.replace(/_\d+$/, "");
  return name.startsWith("hisi_") ? unnumbered.replace(/\d+(?=_|$)/g, "") : unnumbered;
}
