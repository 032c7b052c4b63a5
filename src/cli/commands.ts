import type { Command } from "./command.js";

/** A command's entry in the top-level help. Its code is loaded only when it is run. */
export interface CommandEntry {
  readonly name: string;
  readonly summary: string;
  load(): Promise<{ readonly command: Command }>;
}

export const commands: readonly CommandEntry[] = [
  // stat, record
  // report, export
  // machine
  // list, explain
  // doctor
  // events
];
