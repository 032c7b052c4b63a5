import type { Host, PerfAttr, PerfScope } from "../../host/host.js";
import type { Machine } from "../../model/machine.js";
import type { Shortfall } from "../../model/value.js";
import { isPermissionError, paranoidRefusal } from "./refusal.js";

/** An open event and what it leaves out, or why it did not open. */
export type Opening =
  | { readonly handle: number; readonly partial?: Shortfall | undefined }
  | { readonly errno: string; readonly attr: PerfAttr };

/**
 * A leader that is enabled later. Arm's driver leaves a disabled leader out when it checks that a
 * group fits, unless it waits for an exec, and so accepts one event too many: that group never runs.
 */
export const waitingLeader = { disabled: true, enableOnExec: true } as const;

const [softwareType, tracepointType] = [1, 2];

/** `cpu-clock` and `task-clock` count all time, whichever modes are excluded. */
function isClock({ type, config }: PerfAttr): boolean {
  return type === softwareType && config <= 1n;
}

/** Context switches, migrations, cgroup switches and tracepoints would read 0 in user mode. */
function needsKernelMode({ type, config, excludeUser }: PerfAttr): boolean {
  if (excludeUser || type === tracepointType) return true;
  return type === softwareType && [3n, 4n, 11n].includes(config);
}

/** Opens an event, settling for less where the kernel allows no more, and saying so. */
export function openEvent(
  system: { readonly host: Host; readonly machine: Machine },
  attr: PerfAttr,
  scope: PerfScope,
): Opening {
  const result = system.host.perf.open(attr, scope);
  if (typeof result === "number") return { handle: result };

  if (
    isPermissionError(result) &&
    scope.pid >= 0 &&
    !attr.excludeKernel &&
    !needsKernelMode(attr)
  ) {
    const lesser = openEvent(system, { ...attr, excludeKernel: true, excludeHv: true }, scope);
    // A PMU that knows no modes, such as msr, rejects the exclusion: the first refusal stands.
    if ("errno" in lesser) return lesser.errno === "EINVAL" ? { errno: result, attr } : lesser;
    if (isClock(attr)) return lesser;
    const { detail, remedy } = paranoidRefusal(system.machine.paranoid, "in kernel mode");
    const partial = { reason: "user-mode-only", detail: `user mode only: ${detail}` } as const;
    return { ...lesser, partial: { ...partial, ...(remedy && { remedy }) } };
  }

  if (result === "EINVAL" && attr.inheritThread) {
    const lesser = openEvent(system, { ...attr, inherit: false, inheritThread: false }, scope);
    if ("errno" in lesser) return lesser;
    const detail = "threads that start later are left out, since this kernel is older than 5.13";
    return { ...lesser, partial: lesser.partial ?? { reason: "unsupported", detail } };
  }
  return { errno: result, attr };
}
