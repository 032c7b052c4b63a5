import { afterAll, beforeAll, inject } from "vitest";
import { describeWith } from "../../support/needs.js";
import { Guest } from "./guest.js";
import { needsOf } from "./needs.js";
import type { Recipe } from "./recipe.js";

export type Shell = Pick<Guest, "run" | "output">;

/** A suite with a freshly booted guest of its own. Vary the recipe as in `{ ...arm64, smp: "4" }`. */
export function describeGuest(recipe: Recipe, title: string, body: (guest: Shell) => void) {
  describeWith(needsOf(recipe), `${recipe.name} guest: ${title}`, () => {
    let guest: Guest;
    beforeAll(async () => {
      guest = await Guest.boot(recipe, inject("disks")[recipe.name]!);
    });
    afterAll(() => guest?.stop());
    body({ run: (script) => guest.run(script), output: (script) => guest.output(script) });
  });
}
