import { formatCpuList } from "../../bits/cpu-list.js";
import type { SystemFiles } from "../../model/system-files.js";
import type { Blueprint, Variants } from "../blueprint.js";
import { cpusWhere, type Layout, type Seat } from "../layout.js";
import type { Driver, Folder } from "./driver.js";

function cpuFolder(layout: Layout, seat: Seat): Folder {
  const sharing = (test: (other: Seat) => boolean): string =>
    formatCpuList(cpusWhere(layout, (other) => other.socket === seat.socket && test(other)));
  return {
    online: "1",
    topology: {
      physical_package_id: `${seat.socket}`,
      core_id: `${seat.core}`,
      core_siblings_list: sharing(() => true),
      thread_siblings_list: sharing(({ core }) => core === seat.core),
    },
    cache: {
      index3: { level: "3", type: "Unified", shared_cpu_list: sharing(({ l3 }) => l3 === seat.l3) },
    },
  };
}

function systemFolder(layout: Layout): Folder {
  const all = formatCpuList(layout.keys());
  const sockets = [...new Set(layout.map(({ socket }) => socket))];
  const cpulist = (node: number): string =>
    formatCpuList(cpusWhere(layout, ({ socket }) => socket === node));
  return {
    cpu: {
      online: all,
      present: all,
      possible: all,
      ...Object.fromEntries(layout.map((seat, cpu) => [`cpu${cpu}`, cpuFolder(layout, seat)])),
    },
    node: Object.fromEntries(sockets.map((node) => [`node${node}`, { cpulist: cpulist(node) }])),
  };
}

function cpuinfo({ layout, cpuinfo: fields }: Blueprint): string {
  const lines = Object.entries(fields).map(([field, value]) => `${field}\t: ${value}\n`);
  return layout.map((_, cpu) => `processor\t: ${cpu}\n${lines.join("")}`).join("\n");
}

function find(root: Folder, path: string): Folder[string] | undefined {
  let entry: Folder[string] | undefined = root;
  for (const name of path.split("/").filter(Boolean)) {
    entry = typeof entry === "object" && Object.hasOwn(entry, name) ? entry[name] : undefined;
  }
  return entry;
}

/** The `/proc` and `/sys` of a simulated machine. */
export function systemTree(
  blueprint: Blueprint,
  variants: Variants,
  drivers: ReadonlyMap<number, Driver>,
): SystemFiles {
  const devices = [...drivers].map(([type, { name, folder }]) => [
    name,
    { ...folder, type: `${type}` },
  ]);
  const kernel = {
    hostname: "c001-001.example",
    osrelease: "6.12.0-simulated",
    nmi_watchdog: variants.watchdog ? "1" : "0",
    perf_event_paranoid: "-1",
  };
  const root: Folder = {
    proc: { cpuinfo: cpuinfo(blueprint), sys: { kernel } },
    sys: {
      bus: { event_source: { devices: Object.fromEntries(devices) } },
      devices: { system: systemFolder(blueprint.layout) },
    },
  };
  return {
    read(path) {
      const entry = find(root, path);
      return typeof entry === "string" ? `${entry}\n` : undefined;
    },
    list(path) {
      const entry = find(root, path);
      return typeof entry === "object" ? Object.keys(entry) : undefined;
    },
    problem: (path) => (find(root, path) === undefined ? "ENOENT" : undefined),
  };
}
