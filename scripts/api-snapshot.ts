// Checks the built declarations against the snapshots in api/, or with --update rewrites those.
import { mkdirSync } from "node:fs";
import { resolve } from "node:path";
import { Extractor, ExtractorConfig, ExtractorLogLevel } from "@microsoft/api-extractor";

const entryPoints = { pmukit: "index", "pmukit-testing": "testing" };
const update = process.argv.includes("--update");

function isUnchanged(name: string, entry: string): boolean {
  const { Error: error, None: none } = ExtractorLogLevel;
  const config = ExtractorConfig.prepare({
    configObjectFullPath: undefined,
    packageJsonFullPath: resolve("package.json"),
    configObject: {
      projectFolder: resolve("."),
      mainEntryPointFilePath: `dist/types/api/${entry}.d.ts`,
      newlineKind: "lf",
      compiler: {
        overrideTsconfig: {
          compilerOptions: {
            target: "ES2022",
            lib: ["ESNext"],
            module: "NodeNext",
            types: ["node"],
          },
        },
      },
      apiReport: {
        enabled: true,
        reportFileName: name,
        reportFolder: "api",
        reportTempFolder: ".cache/api",
      },
      messages: {
        extractorMessageReporting: {
          default: { logLevel: none },
          // A public signature must not name a type that users cannot.
          "ae-forgotten-export": { logLevel: error },
        },
      },
    },
  });
  return Extractor.invoke(config, { localBuild: update }).succeeded;
}

mkdirSync("api", { recursive: true });
const results = Object.entries(entryPoints).map(([name, entry]) => isUnchanged(name, entry));
if (results.includes(false)) {
  console.error("The public API differs from api/. If that is meant, run `npm run api`.");
  process.exitCode = 1;
}
