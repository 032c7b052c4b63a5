import { createHash } from "node:crypto";
import { writeFileSync } from "node:fs";
import { Script } from "node:vm";
import { type BuildOptions, build } from "esbuild";
import { linkChunks } from "./link-chunks.js";

export const forNode = {
  platform: "node",
  target: "node20",
  logLevel: "warning",
  logOverride: { "empty-import-meta": "error" },
} as const satisfies BuildOptions;

/** The command as one plain script: Node's ES module loader would double our start-up time. */
async function commandScript(): Promise<string> {
  const { outputFiles } = await build({
    ...forNode,
    entryPoints: ["src/cli/main.ts"],
    bundle: true,
    splitting: true,
    format: "esm",
    outdir: "chunks",
    packages: "external",
    define: { "import.meta.dirname": "__dirname" },
    minify: true,
    write: false,
  });
  return linkChunks(outputFiles, "main.js");
}

export async function buildCommand(): Promise<void> {
  // A script from the code cache cannot import by itself; src/cli/start.ts lends it a function.
  const body = await commandScript();
  const bundle = `(function (require, __dirname, importPackage) {"use strict";\n${body}})`;
  const ascii = bundle.replace(
    /[^\0-\x7f]/g,
    (it) => `\\u${it.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
  // A form of import that the linker does not know is a syntax error here, not for a user.
  new Script(ascii);
  await build({
    ...forNode,
    entryPoints: ["src/cli/start.ts"],
    bundle: true,
    format: "cjs",
    outfile: "dist/cli/pmukit.cjs",
    banner: { js: "#!/usr/bin/env node" },
    define: { bundleHash: `"${createHash("sha256").update(ascii).digest("hex").slice(0, 16)}"` },
  });
  writeFileSync("dist/cli/bundle.js", ascii);
}
