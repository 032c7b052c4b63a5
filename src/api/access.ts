import { badInput } from "../errors/pmu-error.js";
import type { Target } from "../model/request.js";
import type { System } from "../sampling/system.js";
import type { CountOptions } from "./options.js";

type AccessOptions = Pick<CountOptions, "access" | "logRegisters">;

/** Whether the options, or else the environment, ask for the registers to be programmed directly. */
export function wantsDirect({ access, logRegisters }: AccessOptions): boolean {
  const typed: string = access ?? (process.env.PMUKIT_ACCESS || "kernel");
  const way = typed.trim().toLowerCase();
  if (way !== "kernel" && way !== "direct") {
    const source = access === undefined ? " (from PMUKIT_ACCESS)" : "";
    throw badInput(
      `There is no access ${JSON.stringify(typed)}${source}.`,
      "Use kernel or direct.",
    );
  }
  if (way === "kernel" && logRegisters !== undefined) {
    throw badInput(
      "There are no register writes to log: the kernel programs the counters.",
      "Add --access direct, or leave out --log-registers.",
    );
  }
  return way === "direct";
}

/** Registers count all that runs on a CPU; only the kernel can switch them with the task. */
export function requireWholeCpus({ kind }: Target): void {
  if (kind === "cpus") return;
  throw badInput(
    `Direct access counts all that runs on a CPU, and cannot follow a ${kind}.`,
    'Measure the whole machine with -a (scope: "system"), or use --access kernel.',
  );
}

/** With direct access, the system has the PMUs that its registers show, and their driver. */
export async function withAccess(
  system: System,
  options: AccessOptions,
  target?: Target,
): Promise<System> {
  if (!wantsDirect(options)) return system;
  if (target) requireWholeCpus(target);
  const { directSystem } = await import("../sources/direct/direct-source.js");
  return { ...system, ...directSystem(system.host, system.machine, options.logRegisters) };
}
