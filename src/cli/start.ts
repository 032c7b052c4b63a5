// The `pmukit` executable. Compiling the bundle would double the command's start-up time, so it is
// run through V8's code cache, much as newer Nodes can do by themselves.
import { readFileSync } from "node:fs";
import { Script } from "node:vm";
import { codeCacheFor } from "./code-cache.js";
import { commandLine } from "./links.js";

/** Put in by the build: a hash of the scripts. V8 itself checks only the source's length. */
declare const bundleHash: string;

/** Each of the two scripts is one function. See scripts/build/link-chunks.ts. */
function loadScript(name: string): (...given: unknown[]) => unknown {
  const filename = `${__dirname}/${name}.js`;
  const cache = codeCacheFor(`${bundleHash}-${name}`, commandLine(process.argv));
  const cachedData = cache?.read();
  const script = new Script(readFileSync(filename, "latin1"), { filename, cachedData });
  if (cache && (!cachedData || script.cachedDataRejected)) {
    // At the end, so that it holds every function that this command needed.
    process.once("exit", (status) => status === 0 && cache.write(script.createCachedData()));
  }
  return script.runInThisContext();
}

// A script from the code cache cannot import by itself, so it is lent a function that does.
loadScript("first")(require, __dirname, (name: string) => import(name), loadScript);
