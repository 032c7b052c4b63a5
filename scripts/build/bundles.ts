import { execFileSync } from "node:child_process";
import { existsSync, rmSync } from "node:fs";
import { type BuildOptions, build } from "esbuild";

const common = {
  bundle: true,
  platform: "node",
  target: "node20",
  packages: "external",
  logLevel: "warning",
} as const satisfies BuildOptions;

/** The command is one CommonJS file: Node's ES module loader would double our start-up cost. */
const command: BuildOptions = {
  ...common,
  entryPoints: ["src/cli/main.ts"],
  outfile: "dist/cli/pmukit.cjs",
  format: "cjs",
  define: { "import.meta.url": "bundleUrl" },
  banner: {
    js: '#!/usr/bin/env node\n"use strict";const bundleUrl=require("node:url").pathToFileURL(__filename).href;',
  },
};

const library: BuildOptions = {
  ...common,
  entryPoints: ["src/api/index.ts", "src/api/testing.ts"].filter((path) => existsSync(path)),
  outdir: "dist/lib",
  format: "esm",
  splitting: true,
};

export async function buildBundles(): Promise<void> {
  rmSync("dist", { recursive: true, force: true });
  await Promise.all([build(command), build(library)]);
  execFileSync("node_modules/.bin/tsc", ["-p", "tsconfig.build.json"], { stdio: "inherit" });
}
