import { join } from "node:path";

/**
 * The path of a file that ships in the package, such as `catalog/index.txt`. This module and every
 * bundle made from it lie two folders below the package's root.
 */
export function packagePath(relative: string): string {
  return join(import.meta.dirname, "../..", relative);
}
