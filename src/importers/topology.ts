import { readFile, stat } from "node:fs/promises";
import { formatCpuList } from "../bits/cpu-list.js";
import { badInput } from "../errors/pmu-error.js";
import { findProcessor } from "../hardware/processors.js";
import { parseCpuKey } from "../machine/cpu-key.js";
import type { Cpu, Topology } from "../model/machine.js";

const mostCpus = 8192;
const largestFile = 4 * 2 ** 20;

/** What the user says about the machine that a file came from. */
export interface GivenMachine {
  readonly cpuKey?: string | undefined;
  readonly cpus?: readonly Cpu[] | undefined;
}

export interface MachineGuess {
  readonly topology: Topology;
  /** What was assumed, and how to say otherwise. */
  readonly notes: readonly string[];
}

export interface Shape {
  readonly sockets: number;
  readonly cores: number;
  readonly threads: number;
}

/** How firmware numbers CPUs: the socket of CPU `n`, and the lowest CPU of its core. */
const numberings = {
  blocks: (n, { sockets, cores }) => [Math.floor(n / cores) % sockets, n % (sockets * cores)],
  alternating: (n, { sockets, cores }) => [n % sockets, n % (sockets * cores)],
  adjacent: (n, { cores, threads }) => [Math.floor(n / (cores * threads)), n - (n % threads)],
} satisfies Record<string, (n: number, shape: Shape) => [socket: number, core: number]>;

export function cpuAt(cpu: number, socket: number | null = null, core = cpu): Cpu {
  return { cpu, socket, die: null, core, node: null, l3: null, kind: null };
}

export function cpusOfShape(shape: Shape, numbering: keyof typeof numberings = "blocks"): Cpu[] {
  const length = shape.sockets * shape.cores * shape.threads;
  return Array.from({ length }, (_, n) => cpuAt(n, ...numberings[numbering](n, shape)));
}

const topologyRemedy =
  "Give sockets x cores x threads, such as 2x24x2, 2x24x2:alternating or 2x24x2:adjacent, " +
  "or a file saved from `pmukit machine --json`.";

function isCpu(entry: Partial<Record<keyof Cpu, unknown>> | null): boolean {
  const levels = [entry?.socket, entry?.die, entry?.node, entry?.l3];
  return (
    [entry?.cpu, entry?.core].every((id) => Number.isSafeInteger(id) && Number(id) >= 0) &&
    levels.every((id) => Number.isSafeInteger(id ?? 0)) &&
    typeof (entry?.kind ?? "") === "string"
  );
}

async function savedMachine(path: string): Promise<GivenMachine> {
  const found = await stat(path).catch(() => undefined);
  if (!found?.isFile()) throw badInput(`"${path}" is not a topology or a file.`, topologyRemedy);
  let saved: { cpuKey?: unknown; cpus?: unknown } | undefined;
  try {
    if (found.size <= largestFile) saved = JSON.parse((await readFile(path, "utf8")).trim());
  } catch {
    // Told below, like any other file that is not a machine's description.
  }
  const { cpuKey, cpus } = saved ?? {};
  if (!Array.isArray(cpus) || cpus.length === 0 || !cpus.every(isCpu)) {
    throw badInput(`${path} does not hold a machine's CPUs.`, topologyRemedy);
  }
  return {
    cpuKey: typeof cpuKey === "string" ? cpuKey : undefined,
    cpus: cpus.map(({ cpu, socket, core, die = null, node = null, l3 = null, kind = null }) => {
      return { ...cpuAt(cpu, socket, core), die, node, l3, kind };
    }),
  };
}

async function parseTopology(text: string): Promise<GivenMachine> {
  const match = /^(\d+)x(\d+)(?:x(\d+))?(?::(\w+))?$/.exec(text.trim().toLowerCase());
  if (!match) return savedMachine(text);
  const [, sockets, cores, threads = 1, numbering = "blocks"] = match;
  const shape = { sockets: Number(sockets), cores: Number(cores), threads: Number(threads) };
  const count = shape.sockets * shape.cores * shape.threads;
  if (!(count >= 1 && count <= mostCpus)) {
    throw badInput(`The topology ${text} must have 1 to ${mostCpus} CPUs.`, topologyRemedy);
  }
  if (!Object.hasOwn(numberings, numbering)) {
    throw badInput(`There is no way of numbering CPUs called "${numbering}".`, topologyRemedy);
  }
  return { cpus: cpusOfShape(shape, numbering as keyof typeof numberings) };
}

/** Reads the values of `--cpu` and `--topology`. */
export async function givenMachine(cpu?: string, topology?: string): Promise<GivenMachine> {
  const given = topology === undefined ? {} : await parseTopology(String(topology));
  return cpu === undefined ? given : { ...given, cpuKey: parseCpuKey(String(cpu)).cpuKey };
}

/** What a file shows of its machine. */
export interface Evidence {
  /** Every CPU that has readings, as well as it can be placed. */
  readonly cpus: readonly Cpu[];
  /** Whether the file itself gives the CPUs' sockets. */
  readonly placed?: boolean;
  readonly cpuKey?: string | undefined;
  /** Why that CPU is likely, as a clause. Absent: the file says so. */
  readonly because?: string | undefined;
}

function socketsInWords(cpus: readonly Cpu[]): string {
  const sockets = [...new Set(cpus.map(({ socket }) => socket))];
  const on = (socket: number | null): string =>
    formatCpuList(cpus.filter((one) => one.socket === socket).map(({ cpu }) => cpu));
  return sockets.map((socket) => `CPUs ${on(socket)} on socket ${socket}`).join(" and ");
}

function modelNote({ cpuKey, because }: Evidence): string[] {
  if (cpuKey === undefined) {
    return ["The file does not name its processor, which most metrics need. Give it with --cpu."];
  }
  const name = findProcessor(cpuKey)?.name ?? cpuKey;
  return because ? [`Assumed the processor is ${name}, ${because}. If not, give --cpu.`] : [];
}

function socketNote({ cpus, placed }: Evidence): string[] {
  if (placed || cpus.length === 0) return [];
  return cpus.some(({ socket }) => socket === null)
    ? ["The file does not say which socket each CPU is on. Give that with --topology."]
    : [`Assumed ${socketsInWords(cpus)}. If not, give --topology.`];
}

/** The user's word wins over the file's evidence. */
export function settleMachine(given: GivenMachine, evidence: Evidence): MachineGuess {
  const { cpuKey = evidence.cpuKey ?? null, cpus = evidence.cpus } = given;
  const known = new Set(cpus.map(({ cpu }) => cpu));
  const stray = evidence.cpus.filter(({ cpu }) => !known.has(cpu)).map(({ cpu }) => cpu);
  if (stray.length > 0) {
    const message = `The file has CPUs ${formatCpuList(stray)}, which the given topology lacks.`;
    throw badInput(message, topologyRemedy);
  }
  const arch = cpuKey === null ? "unknown" : cpuKey.startsWith("0x") ? "aarch64" : "x86_64";
  return {
    topology: { arch, cpuKey, modelName: null, cpus },
    notes: [
      ...(given.cpuKey ? [] : modelNote(evidence)),
      ...(given.cpus ? [] : socketNote(evidence)),
    ],
  };
}
