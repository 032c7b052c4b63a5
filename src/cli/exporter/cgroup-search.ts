import { readdirSync, statSync } from "node:fs";
import { badInput } from "../../errors/pmu-error.js";
import type { Host } from "../../host/host.js";
import { cgroupFolder } from "../../sources/perf/cgroups.js";

/** One life of a cgroup: a later one of the same name has another id. */
export interface Cgroup {
  /** As /proc/PID/cgroup writes it. */
  readonly path: string;
  readonly id: string;
}

/** Lists the cgroups that are selected now. */
export type CgroupSearch = () => Cgroup[];

/** What is left of a pattern, name by name. */
type Pattern = readonly (RegExp | "**")[];

function compile(name: string): Pattern[number] {
  if (name === "**") return name;
  // A backslash stands for itself, since systemd's names are full of them.
  const literal = name.replace(/[\\^$.+()[\]{}|]/g, "\\$&");
  return new RegExp(`^${literal.replaceAll("?", ".").replace(/\*+/g, ".*")}$`, "su");
}

function namesIn(pattern: string, mount: string): string[] {
  const below = pattern.startsWith(`${mount}/`) ? pattern.slice(mount.length) : pattern;
  const names = below.split("/").filter((name) => name !== "");
  if (pattern === "" || names.includes(".") || names.includes("..")) {
    throw badInput(
      `-G: "${pattern}" is not a pattern of cgroups.`,
      "Give a path below the mount, such as system.slice/*.service; / is the root.",
    );
  }
  return names;
}

/** What is left of a pattern inside the folder `name`, in each way that it can match. */
function descend(pattern: Pattern, name: string): Pattern[] {
  const [first, ...rest] = pattern;
  if (first !== "**") return first?.test(name) ? [rest] : [];
  return rest.length === 0 ? [rest] : [pattern, ...descend(rest, name)];
}

/** A folder that is removed while we look is simply not there. */
function unlessGone<Result>(look: () => Result[]): Result[] {
  try {
    return look();
  } catch {
    return [];
  }
}

/** A cgroup's counts take in those below it, so the search does not go on inside a match. */
function search(top: string, path: string, patterns: readonly Pattern[]): Cgroup[] {
  if (patterns.length === 0) return [];
  if (patterns.some(({ length }) => length === 0)) {
    // The kernel's id of a cgroup is the number of its inode.
    const idOf = (): string => String(statSync(top + path, { bigint: true }).ino);
    return unlessGone(() => [{ path: path || "/", id: idOf() }]);
  }
  return unlessGone(() => readdirSync(top + path, { withFileTypes: true }))
    .filter((entry) => entry.isDirectory())
    .flatMap(({ name }) => {
      const inside = patterns.flatMap((pattern) => descend(pattern, name));
      return search(top, `${path}/${name}`, inside);
    });
}

/** A simulated machine has any cgroup that is named, and none to search for. */
function simulatedSearch(patterns: readonly string[]): CgroupSearch {
  const wild = patterns.find((pattern) => /[*?]/.test(pattern));
  if (wild !== undefined) {
    throw badInput(`-G: a simulated machine has no cgroups to match "${wild}".`, "Name them.");
  }
  const paths = new Set(patterns.map((pattern) => `/${namesIn(pattern, "").join("/")}`));
  return () => [...paths].map((path, index) => ({ path, id: String(index + 1) }));
}

/** In a pattern, `*` and `?` match within a name, and `**` any number of folders. */
export function cgroupSearch(host: Host, patterns: readonly string[]): CgroupSearch {
  if (host.simulation) return simulatedSearch(patterns);
  const mount = cgroupFolder(host.files, "/");
  const compiled = patterns.map((pattern) => namesIn(pattern, mount).map(compile));
  return () => search((host.files.root ?? "") + mount, "", compiled);
}
