import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";
import { type BuildOptions, build } from "esbuild";
import { buildCommand, forNode } from "./command.js";
import { buildPage } from "./page.js";

const library: BuildOptions = {
  ...forNode,
  entryPoints: ["src/api/index.ts", "src/api/testing.ts"],
  bundle: true,
  splitting: true,
  format: "esm",
  packages: "external",
  outdir: "dist/lib",
};

export async function buildBundles(): Promise<void> {
  rmSync("dist", { recursive: true, force: true });
  await Promise.all([buildCommand(), buildPage(), build(library)]);
  execFileSync("node_modules/.bin/tsc", ["-p", "tsconfig.build.json"], { stdio: "inherit" });
}
