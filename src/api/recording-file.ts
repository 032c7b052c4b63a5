import { openSync } from "node:fs";
import { fileError, systemCode } from "../errors/file-error.js";
import { badInput } from "../errors/pmu-error.js";
import { createFile } from "../host/output-file.js";
import { requireReadable } from "../recording/limits.js";
import type { Session } from "../sampling/session.js";

interface RecordingFile {
  readonly fd: number;
  readonly path: string;
}

/** A new file named for the local time, such as `pmukit-20261225-143000.pmk`. */
function createFresh(): RecordingFile {
  const now = new Date();
  const local = new Date(now.getTime() - now.getTimezoneOffset() * 60_000).toISOString();
  const stem = `pmukit-${local.slice(0, 19).replace(/[-:]/g, "").replace("T", "-")}`;
  // Recorders may start in the same second, so only making a file tells that its name was free.
  const endings = ["", `-${process.pid}`];
  for (;;) {
    const path = `${stem}${endings.shift() ?? `-${process.hrtime.bigint()}`}.pmk`;
    try {
      return { fd: openSync(path, "wx"), path };
    } catch (error) {
      if (systemCode(error) !== "EEXIST") throw fileError("write", path, error);
    }
  }
}

/**
 * Creates the file to record into: the one named, or a new one in the current folder. A refusal
 * comes first, so that it costs no file that was to be overwritten.
 */
export function createRecordingFile(
  { header, open }: Session,
  output: string | undefined,
  overwrite: boolean,
): RecordingFile {
  if (output === "-") throw badInput("A recording needs a path, not -.", "Name a file or a pipe.");
  requireReadable(header, open.layout);
  return output === undefined ? createFresh() : { fd: createFile(output, overwrite), path: output };
}
