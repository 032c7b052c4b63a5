import { mkdirSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { fileError } from "../../errors/file-error.js";
import { badInput } from "../../errors/pmu-error.js";
import type { JobPlace } from "./launcher.js";

/** What comes from the environment stays one harmless part of a name. */
export const namePart = (text: string): string => text.replace(/[^\w.@+-]|^\./g, "_");

/** Whether the path is a device or pipe, which ranks may share and which has nothing beside it. */
export function isSpecialFile(path: string): boolean {
  try {
    return !statSync(path).isFile();
  } catch {
    return false;
  }
}

function refuseSharedFile(pattern: string, { ranks = 1, localRanks = 1 }: JobPlace): void {
  const used: string[] = pattern.match(/%./g) ?? [];
  if (ranks === 1 || used.includes("%r") || (used.includes("%h") && localRanks === 1)) return;
  if (isSpecialFile(pattern)) return;
  throw badInput(
    `Several of the ${ranks} ranks would write to ${pattern}.`,
    "Put the rank into the name, as in -o 'run/%h-%r.pmk'.",
  );
}

/** Fills in `%h` (host), `%r` (rank), `%j` (job id) and `%%`. */
export function expandPattern(pattern: string, host: string, place: JobPlace | undefined): string {
  if (place) refuseSharedFile(pattern, place);
  return pattern.replace(/%.?/gs, (code) => {
    if (code === "%%") return "%";
    if (code === "%h") return namePart(host);
    if (code === "%r") return String(place?.rank ?? 0);
    if (code !== "%j") {
      const remedy = "Use %h for the host, %r for the rank, %j for the job id, or %% for a %.";
      throw badInput(`-o: "${code}" in ${pattern} stands for nothing.`, remedy);
    }
    if (place?.id !== undefined) return namePart(place.id);
    throw badInput(`-o: there is no job id for %j in ${pattern}.`, "Run it under srun or mpirun.");
  });
}

/** Without `-o`, the ranks of a job share a folder. */
export function defaultPattern(place: JobPlace | undefined): string | undefined {
  if ((place?.ranks ?? 1) === 1) return undefined;
  return `pmukit-${place?.id === undefined ? "job" : "%j"}/%h-%r.pmk`;
}

export function makeFolderFor(path: string): void {
  try {
    mkdirSync(dirname(path), { recursive: true });
  } catch (error) {
    throw fileError("write", dirname(path), error);
  }
}

/** `run/a-0.pmk` has the node's recording beside it, as `run/a-0.node.pmk`. */
export const nodeFileBeside = (path: string): string => `${path.replace(/\.pmk$/i, "")}.node.pmk`;
