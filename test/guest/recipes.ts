import { arm64 } from "./arm64/recipe.js";

/** Every kind of guest. Each is prepared once, before any test runs. */
export const recipes = [arm64];
