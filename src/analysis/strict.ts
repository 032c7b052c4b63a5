import { PmuError } from "../errors/pmu-error.js";
import type { Row } from "./summary.js";

/** Throws if nothing has a value or, under `strict`, if something that the user named has none. */
export function requireValues(rows: readonly Row[], strict: boolean): void {
  const nothing = rows.every((row) => row.value === null);
  const named = rows.find((row) => row.value === null && !row.implied);
  const culprit = nothing ? (named ?? rows[0]) : strict ? named : undefined;
  if (!culprit) return;
  const { name, detail, remedy } = culprit;
  throw new PmuError("not-counted", {
    message: `${nothing ? "Nothing was counted. " : ""}${name} is missing: ${detail}.`,
    remedy: remedy ?? "`pmukit doctor` tells what a machine can count.",
  });
}
