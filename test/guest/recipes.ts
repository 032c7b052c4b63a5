import { arm64 } from "./arm64/recipe.js";
import { x86 } from "./x86/recipe.js";

/** Every kind of guest. Each is prepared once, before any test runs. */
export const recipes = [arm64, x86];
