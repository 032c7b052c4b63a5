import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { TestProject } from "vitest/node";
import { pack } from "../../support/packing.js";
import { recipes } from "../recipes.js";
import type { Disks } from "./guest.js";
import { prepareImage } from "./image.js";
import { needsOf } from "./needs.js";
import { prepareOpt } from "./opt.js";

declare module "vitest" {
  interface ProvidedContext {
    /** By the recipe's name. */
    disks: Record<string, Disks>;
  }
}

/** Runs once before all guest tests: packs the package and makes every guest's disks. */
export default function prepare(project: TestProject) {
  const possible = recipes.filter((recipe) => needsOf(recipe).every((need) => need.met));
  if (possible.length === 0) return;
  const folder = mkdtempSync(join(tmpdir(), "pmukit-guest-"));
  process.once("exit", () => rmSync(folder, { recursive: true, force: true }));
  const tarball = pack(folder);
  const disks: Record<string, Disks> = {};
  for (const recipe of possible) {
    const opt = join(folder, recipe.name);
    prepareOpt(recipe, tarball, opt);
    disks[recipe.name] = { image: prepareImage(recipe.image), opt };
  }
  project.provide("disks", disks);
}
