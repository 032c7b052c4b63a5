// Builds the native files, the bundles and the type declarations.
// With --all-architectures, also the native files of every architecture that has a compiler here.
import { buildBundles } from "./build/bundles.js";
import { buildNative } from "./build/native.js";

buildNative(process.argv.includes("--all-architectures"));
await buildBundles();
