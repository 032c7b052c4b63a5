import { type Need, program } from "../../support/needs.js";
import { debianRelease } from "./debian.js";
import type { Recipe } from "./recipe.js";

/** What the host must have to build and boot a guest. */
export const needsOf = (recipe: Recipe): Need[] => [
  { what: "Debian", met: debianRelease() !== undefined },
  ...[recipe.emulator, recipe.compiler, "cpio", "git"].map(program),
];
