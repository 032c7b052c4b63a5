import { accessSync, constants, type Stats, statSync } from "node:fs";
import { systemCode } from "../errors/file-error.js";
import { badInput, PmuError } from "../errors/pmu-error.js";
import { addon, errnoName, nativeFile } from "./addon.js";
import {
  currentEnvironment,
  originalArguments,
  originalEnvironment,
  type Variable,
  withVariable,
} from "./inheritance.js";
import { shedsCounters } from "./set-id.js";

/** A command to start. */
export interface Launch {
  readonly command: readonly string[];
  /**
   * Set when this process stands in for the command, as the CLI does: these descriptors, and our
   * own arguments and environment, pass on byte for byte, and so do the signals that we are sent.
   */
  readonly standIn?: { readonly descriptors: readonly number[] };
}

/** A command that waits in the launcher until it is released. */
export interface Child {
  readonly pid: number;
  /** Its status as a shell reports it. */
  readonly exited: Promise<number>;
  /** Lets it start. Throws if it cannot. */
  release(): void;
  /** Makes it exit without starting; does nothing once it is released. */
  callOff(): void;
}

/** No shell reads the command, which surprises in three ways. */
function howToFind(name: string): string {
  if (/^\w+=/.test(name)) return "Set variables before pmukit, or start the command with `env`.";
  if (/\s/.test(name) && !canSee(name)) {
    return "Give each argument as a word of its own, or start a shell line with `sh -c`.";
  }
  if (!name.includes("/") && canSee(name)) return `This folder is not in PATH: write ./${name}.`;
  return "Check its name and your PATH, and if it is a script, its #! line.";
}

function cannotStart(name: string, code: string): PmuError {
  if (code === "ENOENT") {
    return new PmuError("command-not-found", {
      message: `Cannot run ${name}: no such command.`,
      remedy: howToFind(name),
    });
  }
  return new PmuError("command-not-executable", {
    message: `Cannot run ${name}: ${code === "EACCES" ? "it is not an executable file" : code}.`,
    remedy: "Check that it is a program for this machine, and that you may execute it.",
  });
}

/** Searches PATH as a shell does, so that a wrong name fails before anything is opened. */
function findProgram(name: string): { path: string; stats: Stats } {
  const folders = (process.env.PATH ?? "/usr/bin:/bin").split(":");
  const paths = name.includes("/") ? [name] : folders.map((folder) => `${folder || "."}/${name}`);
  let problem = "ENOENT";
  for (const path of name === "" ? [] : paths) {
    try {
      const found = statSync(path, { throwIfNoEntry: false });
      if (!found) continue;
      accessSync(path, constants.X_OK);
      if (found.isFile()) return { path, stats: found };
      problem = "EACCES";
    } catch (error) {
      if (systemCode(error) === "EACCES" && canSee(path)) problem = "EACCES";
    }
  }
  throw cannotStart(name, problem);
}

function canSee(path: string): boolean {
  try {
    accessSync(path);
    return true;
  } catch {
    return false;
  }
}

const uncountable = new Set<number>();

/** Whether the kernel will take the counters off this waiting command as it starts. */
export function willShedCounters(pid: number): boolean {
  return uncountable.has(pid);
}

let hasStoodIn = false;

/** Whether native code has taken over this process's signals, to pass them on to a command. */
export function standsIn(): boolean {
  return hasStoodIn;
}

/** Starts the launcher, which holds the command back until counters are attached. */
export function spawnChild({ command, standIn }: Launch, variable?: Variable): Child {
  const [name = ""] = command;
  if (command.some((word) => word.includes("\0"))) {
    throw badInput("An argument of the command holds a NUL character.", "Leave it out.");
  }
  const launcher = nativeFile("pmukit-launcher");
  const program = findProgram(name);
  const words = [
    ...[launcher, "", program.path].map((word) => Buffer.from(word)),
    ...(standIn ? originalArguments(command) : command.map((word) => Buffer.from(word))),
  ];
  const environment = standIn ? originalEnvironment() : currentEnvironment();
  let onExit: (status: number) => void = () => {};
  const exited = new Promise<number>((resolve) => {
    onExit = resolve;
  });
  const handle = addon().childSpawn(
    Buffer.concat(words.flatMap((word) => [word, new Uint8Array(1)])),
    variable ? withVariable(environment, variable) : environment,
    Int32Array.from(standIn?.descriptors ?? [0, 1, 2]),
    standIn ? 1 : 0,
    onExit,
  );
  if (typeof handle === "number") {
    throw new PmuError("command-not-executable", {
      message: `Cannot start ${launcher} to run ${name} (${errnoName(handle)}).`,
      remedy: "Check that the file is executable, and the limits that `ulimit -a` shows.",
    });
  }
  if (shedsCounters(program.path, program.stats)) {
    uncountable.add(handle.pid);
    void exited.then(() => uncountable.delete(handle.pid));
  }
  hasStoodIn ||= standIn !== undefined;
  return {
    pid: handle.pid,
    exited,
    release() {
      const result = addon().childRelease(handle);
      if (result < 0) throw cannotStart(name, errnoName(result));
    },
    callOff: () => addon().childCallOff(handle),
  };
}

/** The number of the signal that asked us to end while we stood in for a command, or 0. */
export function interruption(): number {
  return addon().childInterruption();
}
