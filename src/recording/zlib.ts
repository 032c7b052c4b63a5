import { createRequire } from "node:module";

type Zlib = typeof import("node:zlib");

let loaded: Zlib | undefined;

/** `node:zlib` brings in Node's streams, which a run that writes no recording need not pay for. */
export function zlib(): Zlib {
  loaded ??= createRequire(import.meta.url)("node:zlib") as Zlib;
  return loaded;
}
