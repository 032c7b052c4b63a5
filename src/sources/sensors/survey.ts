import type { Host } from "../../host/host.js";
import { diesArePackages } from "../../machine/package-scope.js";
import type { Cpu, Machine } from "../../model/machine.js";
import { groupBy } from "../../model/multimap.js";
import type { Place } from "../../model/place.js";
import type { Absence } from "../../model/value.js";
import type { Gap, Tap, Wiring } from "../../model/wiring.js";

/** The machine that is searched for sensors, and the part of it that is watched. */
export interface Survey {
  readonly host: Host;
  readonly machine: Machine;
  readonly cpus: readonly Cpu[];
  /** The user chose direct access, and so allows memory-mapped registers. */
  readonly direct: boolean;
}

/** What was found at one place. */
export type Finding = (Tap & { readonly scale: number }) | Gap;

/** A socket, or a die where each has registers of its own. */
export interface Package {
  readonly place: Place;
  /** The CPU through which its registers are read. */
  readonly cpu: number;
}

/** The levels that all these CPUs have in common. */
export function commonPlace(cpus: readonly Cpu[], levels: readonly (keyof Cpu)[]): Place {
  const shared = levels.flatMap((level) => {
    const id = cpus[0]?.[level] ?? null;
    return id !== null && cpus.every((cpu) => cpu[level] === id) ? [[level, id]] : [];
  });
  return Object.fromEntries(shared);
}

/** The packages on the sockets of the watched CPUs, in order. */
export function packagesOf(
  { machine, cpus }: Pick<Survey, "machine" | "cpus">,
  byDie = diesArePackages(machine.cpuKey),
): Package[] {
  const watched = new Set(cpus.map(({ socket }) => socket));
  const near = machine.cpus.filter(({ socket }) => watched.has(socket));
  const members = groupBy(near, ({ socket, die }) => `${socket} ${byDie && die}`);
  return ([...members.values()] as [Cpu, ...Cpu[]][])
    .sort(([a], [b]) => (a.socket ?? 0) - (b.socket ?? 0) || (a.die ?? 0) - (b.die ?? 0))
    .map((own) => ({ cpu: own[0].cpu, place: commonPlace(own, ["socket", "die", "node"]) }));
}

/** Whether a device belongs in the measurement. One whose socket is not known always does. */
export function isWatched({ machine, cpus }: Survey, { socket }: Place): boolean {
  if (socket === undefined || cpus.length === machine.cpus.length) return true;
  return cpus.some((cpu) => cpu.socket === socket);
}

/** Adds a gap for each socket on which nothing was found, so that totals say they are partial. */
export function withEverySocket(
  survey: Survey,
  found: readonly Finding[],
  what: string,
): Finding[] {
  const lacking = packagesOf(survey).filter(
    ({ place }) => !found.some((one) => (one.place.socket ?? place.socket) === place.socket),
  );
  const gaps = lacking.map(({ place }): Gap => {
    return { place, absent: unsupported(`there is no ${what} for socket ${place.socket}`) };
  });
  return [...found, ...gaps];
}

export const unsupported = (detail: string): Absence => ({ reason: "unsupported", detail });

/** One wiring for each scale among the findings, or why none of them can be read. */
export function wire(origin: string, findings: readonly Finding[]): Wiring[] | Absence {
  const gaps = findings.filter((one) => "absent" in one);
  const taps = findings.filter((one) => "outlet" in one);
  if (taps.length === 0) return gaps[0]?.absent ?? unsupported(`there is no ${origin}`);
  return [...new Set(taps.map(({ scale }) => scale))].map((scale, index) => ({
    origin,
    scale,
    taps: taps.filter((tap) => tap.scale === scale),
    gaps: index === 0 ? gaps : [],
  }));
}
