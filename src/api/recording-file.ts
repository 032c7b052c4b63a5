import { existsSync } from "node:fs";
import { badInput } from "../errors/pmu-error.js";
import { createFile } from "../host/output-file.js";

/** A name from the local time, such as `pmukit-20261225-143000.pmk`, that no file has yet. */
function freshName(): string {
  const now = new Date();
  const local = new Date(now.getTime() - now.getTimezoneOffset() * 60_000).toISOString();
  const stem = `pmukit-${local.slice(0, 19).replace(/[-:]/g, "").replace("T", "-")}`;
  // The process id keeps recorders that start in the same second apart.
  const names = [`${stem}.pmk`, `${stem}-${process.pid}.pmk`];
  return names.find((name) => !existsSync(name)) ?? `${stem}-${process.hrtime.bigint()}.pmk`;
}

/** Creates the file to record into: the one named, or a new one in the current folder. */
export function createRecordingFile(
  output: string | undefined,
  overwrite: boolean,
): { readonly fd: number; readonly path: string } {
  if (output === "-") throw badInput("A recording needs a path, not -.", "Name a file or a pipe.");
  const path = output ?? freshName();
  return { fd: createFile(path, overwrite && output !== undefined), path };
}
