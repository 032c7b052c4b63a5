// Turns the errno of perf_event_open into the cause that was observed, and its smallest fix.
import { parseCpuList } from "../../bits/cpu-list.js";
import type { Host, PerfAttr, PerfScope } from "../../host/host.js";
import { belongsToAnotherUser, hasCapability, hasSeccompFilter } from "../../host/processes.js";
import type { Machine } from "../../model/machine.js";
import type { Absence } from "../../model/value.js";

/** The least that can be asked of the kernel: our own thread's clock, in user mode. */
export const humblestEvent: PerfAttr = {
  type: 1,
  config: 1n,
  config1: 0n,
  config2: 0n,
  disabled: true,
  excludeKernel: true,
  excludeHv: true,
};

/** Opens an event and closes it again. Returns the errno's name, or undefined if it opens. */
export function probe(host: Host, attr: PerfAttr, scope: PerfScope): string | undefined {
  const result = host.perf.open(attr, scope);
  if (typeof result === "string") return result;
  host.perf.close(result);
  return undefined;
}

/** The highest `perf_event_paranoid` at which an ordinary user may count each of these. */
const allowances = {
  "at all": 2,
  "in kernel mode": 1,
  "whole CPUs": 0,
} as const;

/** What the paranoid level forbids, and the smallest change that would allow it. */
export function paranoidRefusal(level: number | null, wish: keyof typeof allowances): Absence {
  const setting = `\`sudo sysctl kernel.perf_event_paranoid=${allowances[wish]}\``;
  // Levels above 2 are distributions' own, and Debian's lets only CAP_SYS_ADMIN past.
  const closed = (level ?? 0) > 2;
  const capability = closed
    ? ", or run pmukit as root (CAP_PERFMON may not be enough at this level)"
    : ", or give pmukit CAP_PERFMON";
  const forbidden = closed ? "at all" : wish;
  return {
    reason: "not-permitted",
    detail: `kernel.perf_event_paranoid is ${level}, so ordinary users may not count ${forbidden}`,
    remedy: `Run ${setting}${capability}.`,
  };
}

/** Why not even the humblest event opens, if the system call itself is out of reach. */
export function systemCallRefusal(host: Host): Absence | undefined {
  const errno = probe(host, humblestEvent, { pid: 0, cpu: -1 });
  if ((errno === "EPERM" || errno === "ENOSYS") && hasSeccompFilter()) {
    return {
      reason: "not-permitted",
      detail: `perf_event_open gives ${errno} for any event, most likely from this process's seccomp filter`,
      remedy:
        "Start the container with `--cap-add PERFMON`, or with a seccomp profile that allows " +
        "perf_event_open. For a systemd service, add it to SystemCallFilter.",
    };
  }
  if (errno !== "ENOSYS") return undefined;
  return {
    reason: "unsupported",
    detail: "this kernel has no perf_event_open system call",
    remedy: "Use a kernel with CONFIG_PERF_EVENTS, outside a sandbox such as gVisor.",
  };
}

function permissionRefusal(
  errno: string,
  scope: PerfScope,
  attr: PerfAttr,
  level: number,
): Absence {
  const wish = scope.pid < 0 ? "whole CPUs" : attr.excludeKernel ? "at all" : "in kernel mode";
  if (scope.pid > 0 && belongsToAnotherUser(scope.pid) && !hasCapability("CAP_PERFMON")) {
    return {
      reason: "not-permitted",
      detail: "the process belongs to another user",
      remedy: "Run pmukit as that user, or give it CAP_PERFMON.",
    };
  }
  if (level > allowances[wish]) return paranoidRefusal(level, wish);
  return {
    reason: "not-permitted",
    detail: `the kernel refused (${errno}), although kernel.perf_event_paranoid allows it`,
    remedy: "This event may need CAP_PERFMON, or a security module such as SELinux may forbid it.",
  };
}

function isOffline(host: Host, cpu: number): boolean {
  const online = parseCpuList(host.files.read("/sys/devices/system/cpu/online") ?? "?");
  return cpu >= 0 && online !== undefined && !online.includes(cpu);
}

export function isPermissionError(errno: string): boolean {
  return errno === "EACCES" || errno === "EPERM";
}

/** Why an event did not open. */
export function explainRefusal(
  { host, machine }: { readonly host: Host; readonly machine: Machine },
  errno: string,
  attr: PerfAttr,
  scope: PerfScope,
): Absence {
  const blocked = errno === "EPERM" || errno === "ENOSYS" ? systemCallRefusal(host) : undefined;
  if (blocked) return blocked;
  if (isPermissionError(errno))
    return permissionRefusal(errno, scope, attr, machine.paranoid ?? -1);
  if (isOffline(host, scope.cpu)) {
    return { reason: "offline", detail: `CPU ${scope.cpu} is offline` };
  }
  if (errno === "ENOENT" && scope.cgroup && probe(host, humblestEvent, scope) === "ENOENT") {
    return {
      reason: "unsupported",
      detail: "the cgroup is gone, or the kernel's perf_event controller is not active in it",
      remedy:
        "Under cgroup2 it wakes with any other controller: " +
        "`echo +pids | sudo tee /sys/fs/cgroup/cgroup.subtree_control`.",
    };
  }
  if (errno === "EBUSY" || errno === "ENOSPC") {
    return {
      reason: "not-counted",
      detail: `another program holds the counters (${errno})`,
      remedy: "Stop the other profiler, or try again later.",
    };
  }
  const detail =
    errno === "ENOENT"
      ? "this machine's PMU does not have the event"
      : `the kernel does not accept the event as it is written (${errno})`;
  return { reason: "unsupported", detail };
}
