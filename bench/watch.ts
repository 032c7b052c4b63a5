import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readlinkSync } from "node:fs";
import type { Command, Workshop } from "./workshop.js";

const failure = ([file, ...args]: Command, why: string): Error =>
  new Error(`${`${file} ${args.join(" ")}`.slice(0, 160)} failed: ${why.slice(-2000)}`);

/** Starts a command, calls `observe` once it has printed something, and waits for both to end. */
export async function watch<Result>(
  command: Command,
  observe: (pid: number) => Promise<Result>,
): Promise<Result> {
  const child = spawn(command[0], command.slice(1), { stdio: ["ignore", "pipe", "pipe"] });
  let complaints = "";
  child.stderr.on("data", (text) => {
    complaints += text;
  });
  const ended = once(child, "close").then(([status]) => {
    if (status !== 0) throw failure(command, complaints);
  });
  const observed = once(child.stdout, "data").then(() => observe(child.pid as number));
  return (await Promise.all([observed, ended]))[0];
}

/** The CPU time of a whole command, with its children. Its output is thrown away. */
export function cpuMsOf(command: Command, { probe }: Workshop): number {
  const before = probe.childrenCpuNs();
  const { status, error } = spawnSync(command[0], command.slice(1), { stdio: "ignore" });
  if (status !== 0) throw failure(command, error?.message ?? `status ${status}`);
  return (probe.childrenCpuNs() - before) / 1e6;
}

/** Throws unless a process holds this many counters: a tool that merged some would do less work. */
export function checkCounters(pid: number, expected: number): void {
  const isCounter = (fd: string): boolean => {
    try {
      return readlinkSync(`/proc/${pid}/fd/${fd}`).includes("perf_event");
    } catch {
      return false; // Closed since the listing.
    }
  };
  const open = readdirSync(`/proc/${pid}/fd`).filter(isCounter).length;
  if (open < expected) throw new Error(`Only ${open} counters of ${expected} are open.`);
}
