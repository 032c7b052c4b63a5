import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { repository } from "../support/needs.js";
import { scratch } from "../support/scratch.js";

/** Lints a tree of its own under the project's configuration. Returns the files that are refused. */
function refusedAmong(files: Record<string, string>) {
  const config = JSON.parse(readFileSync(join(repository, "biome.json"), "utf8"));
  const cwd = scratch({ ...files, "biome.json": JSON.stringify({ ...config, vcs: undefined }) });
  const args = ["lint", "--reporter=github", "--max-diagnostics=none", "src"];
  const biome = join(repository, "node_modules/.bin/biome");
  const { status, stdout } = spawnSync(biome, args, { cwd, encoding: "utf8" });
  const errors = stdout.matchAll(/^::error title=\S*noRestrictedImports,file=\S*?(src\/[^,]+)/gm);
  return { status, files: [...errors].map(([, file]) => file).sort() };
}

const importing = (from: string) => `import { x } from "${from}";\nexport const y = x;\n`;

it("accepts imports from the layers above", () => {
  const files = {
    "src/cli/a.ts": importing("../host/x.js"),
    "src/plan/a.ts": importing("../model/x.js"),
  };
  expect(refusedAmong(files)).toEqual({ status: 0, files: [] });
});

it("refuses an import from below, in whatever form", () => {
  const files = {
    "src/model/plain.ts": importing("../plan/x.js"),
    "src/model/deep/nested.ts": importing("../../plan/deep/x.js"),
    "src/model/type.ts": 'import type { X } from "../plan/x.js";\nexport type Y = X;\n',
    "src/model/again.ts": 'export { x } from "../plan/x.js";\n',
    "src/model/lazy.ts": 'export const y = () => import("../plan/x.js");\n',
  };
  expect(refusedAmong(files)).toEqual({ status: 1, files: Object.keys(files).sort() });
});

it("keeps the host out of the pure folders, and the tables out of the simulator", () => {
  const files = {
    "src/plan/a.ts": importing("../host/x.js"),
    "src/analysis/a.ts": importing("../host/x.js"),
    "src/output/a.ts": importing("../host/x.js"),
    "src/simulator/a.ts": importing("../hardware/x.js"),
  };
  expect(refusedAmong(files)).toEqual({ status: 1, files: Object.keys(files).sort() });
});

it("has a rule for every folder of src", () => {
  const folders = readdirSync(join(repository, "src")).filter((name) => name !== "cli");
  const paths = folders.map((folder) => `src/${folder}/a.ts`).sort();
  const files = Object.fromEntries(paths.map((path) => [path, importing("../cli/x.js")]));
  expect(refusedAmong(files)).toEqual({ status: 1, files: paths });
});
