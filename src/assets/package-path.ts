// The standalone executable has host/embedded-files.ts in its place, with the same exports.
import { readFileSync } from "node:fs";
import { join } from "node:path";

/**
 * The path of a file that ships in the package, such as `catalog/index.txt`. This module and every
 * bundle made from it lie two folders below the package's root.
 */
export function packagePath(relative: string): string {
  return join(import.meta.dirname, "../..", relative);
}

/** The text of a file that ships in the package. */
export function readPackageFile(relative: string, encoding: "latin1" | "utf8"): string {
  return readFileSync(packagePath(relative), encoding);
}
