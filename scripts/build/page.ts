import { readFileSync } from "node:fs";
import { build } from "esbuild";

/** The script and the style sheet that `report --html` puts into its page, uPlot included. */
export async function buildPage(): Promise<void> {
  const licence = readFileSync("node_modules/uplot/LICENSE", "utf8").trim();
  await build({
    entryPoints: ["src/output/page/browser/main.ts", "src/output/page/browser/page.css"],
    entryNames: "page",
    outdir: "dist/page",
    bundle: true,
    minify: true,
    format: "iife",
    target: "es2022",
    banner: {
      js: `/* This script includes uPlot, under this licence:\n\n${licence.replaceAll("\r", "")}\n*/`,
    },
    logLevel: "warning",
  });
}
