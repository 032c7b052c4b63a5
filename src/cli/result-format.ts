import type { FlagValues } from "./flags.js";
import { warn } from "./sink.js";

/** The format of `stat` and `report`. Only flags choose it, so a name that misleads gets a warning. */
export function resultFormat(
  { json, csv, output = "" }: FlagValues,
  endings: readonly string[] = ["json", "csv"],
): "json" | "csv" | "table" {
  if (json || csv) return json ? "json" : "csv";
  const ending = endings.find((one) => output.toLowerCase().endsWith(`.${one}`));
  if (ending) warn(`${output} gets a table. Its name suggests --${ending}.`);
  return "table";
}
