import { basename } from "node:path";

/** A minified ES module, as esbuild writes it when splitting, with one export statement at its end. */
export interface Chunk {
  readonly path: string;
  readonly text: string;
}

const staticImport = /(?<=^|[;}])import\s*(?:(\{[^}]*\}|\*\s*as\s+[\w$]+)\s*from\s*)?"([^"]+)";/g;
const exportList = /export\s*\{([^}]*)\};?\s*$/;
const dynamicImport = /(?<![\w$.])import\(\s*"([^"]+)"\s*\)/g;

const isChunk = (specifier: string): boolean => specifier.startsWith("./");

/** `{a as b}` becomes `{a: b}`, and `* as c` becomes `c`. */
const asPattern = (clause: string): string =>
  clause.replace(/^\*\s*as\s+/, "").replace(/\s+as\s+/g, ":");

function asFunction({ text }: Chunk): string {
  let head = "";
  const body = text.replace(staticImport, (_, clause: string | undefined, from: string) => {
    const source = isChunk(from) ? `loadChunk("${basename(from)}")` : `require("${from}")`;
    head += clause ? `var ${asPattern(clause)}=${source};` : `${source};`;
    return ";";
  });
  const exported = (_: string, list: string): string =>
    `return{${list.replace(/([\w$]+)\s+as\s+([\w$]+)/g, "$2:$1")}}`;
  const lazily = (_: string, from: string): string =>
    isChunk(from) ? `importChunk("${basename(from)}")` : `importPackage("${from}")`;
  return `function(){${head}${body.replace(exportList, exported).replace(dynamicImport, lazily)}}`;
}

function chunkSwitch(chunks: readonly Chunk[]): string {
  const cases = chunks.map(
    (chunk) => `case "${basename(chunk.path)}": return ${asFunction(chunk)};`,
  );
  return `function (name) { switch (name) {\n${cases.join("\n")}\n} }`;
}

/**
 * Joins ES modules into scripts in which each is a function, so that V8 spends nothing on those
 * that a run does not load. esbuild's own CommonJS output either puts every function in one scope or
 * wraps every export in a getter, and each costs a tenth of our start-up time. Exports are copied,
 * which is right as long as none is reassigned and no import is circular.
 *
 * Even reading a script takes time, so the `rest` is read only when `first` lacks a chunk.
 */
export function linkChunks(
  { first, rest }: Record<"first" | "rest", readonly Chunk[]>,
  entry: string,
): Record<"first" | "rest", string> {
  const given = "require, __dirname, importPackage";
  return {
    first: `(function (${given}, loadScript) {"use strict";
const inFirst = ${chunkSwitch(first)};
let inRest;
const loadedChunks = new Map();
function chunkNamed(name) {
  return inFirst(name) ?? (inRest ??= loadScript("rest")(${given}, loadChunk, importChunk))(name);
}
function loadChunk(name) {
  if (!loadedChunks.has(name)) loadedChunks.set(name, chunkNamed(name)());
  return loadedChunks.get(name);
}
const importChunk = async (name) => loadChunk(name);
loadChunk("${entry}");
})`,
    rest: `(function (${given}, loadChunk, importChunk) {"use strict";
return ${chunkSwitch(rest)};
})`,
  };
}
