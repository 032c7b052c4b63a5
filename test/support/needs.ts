import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";
import { describe, it } from "vitest";

export const repository = fileURLToPath(new URL("../../", import.meta.url));

/** A path in the reference material that lies beside the checkout. */
export const shared = (...parts: string[]) => join(repository, "..", "shared", ...parts);

export interface Need {
  what: string;
  met: boolean;
}

export const sharedData: Need = { what: "../shared", met: existsSync(shared("data")) };

export function program(name: string): Need {
  const folders = (process.env.PATH ?? "").split(delimiter);
  return { what: name, met: folders.some((folder) => existsSync(join(folder, name))) };
}

export const root: Need = { what: "root", met: process.getuid?.() === 0 };

/**
 * A suite that needs more than Node and a C compiler. Where a need is not met, the body is never
 * run and one skipped test says why. With PMUKIT_TEST_NO_SKIP set, as in CI, that test fails.
 */
export function describeWith(needs: Need[], title: string, body: () => void) {
  const absent = needs.filter((need) => !need.met).map((need) => need.what);
  if (absent.length === 0) return describe(title, body);
  const message = `needs ${absent.join(" and ")}`;
  return it(`${title} (${message})`, (context) => {
    if (process.env.PMUKIT_TEST_NO_SKIP) throw new Error(`Would be skipped: ${message}`);
    console.warn(`Skipped "${title}": ${message}`);
    context.skip(message);
  });
}
