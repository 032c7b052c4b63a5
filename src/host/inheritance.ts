// What this process was started with, so that a command can be started with the same.
import { readdirSync, readFileSync } from "node:fs";
import { descriptorTarget } from "./processes.js";

/**
 * The descriptors that we were given, such as make's job server or MPI's socket. Node marks them
 * all close-on-exec, so they have to be told from its own: kernel objects without a name, pipes of
 * which it holds both ends, and a spare. Call this before opening anything.
 */
export function inheritedDescriptors(): number[] {
  const open = readdirSync("/proc/self/fd")
    .map((name) => ({ fd: Number(name), target: descriptorTarget("self", Number(name)) }))
    .sort((a, b) => a.fd - b.fd);
  const isNameless = (target = ""): boolean => target.startsWith("anon_inode:");
  const nodesFirst = open.find(({ fd, target }) => fd > 2 && isNameless(target))?.fd ?? 3;
  const later = open.filter(({ fd }) => fd >= nodesFirst).map(({ target }) => target);
  const isNodes = (target: string): boolean =>
    isNameless(target) ||
    target === "/dev/null" ||
    (target.startsWith("pipe:") && later.indexOf(target) !== later.lastIndexOf(target));
  return open
    .filter(({ fd, target }) => target !== undefined && (fd < nodesFirst || !isNodes(target)))
    .map(({ fd }) => fd);
}

/** The bytes of `words`, which are the last of our own arguments. Node mangles what is not UTF-8. */
export function originalArguments(words: readonly string[]): Uint8Array[] {
  if (!words.some((word) => word.includes("\ufffd"))) return words.map((word) => Buffer.from(word));
  const all = readFileSync("/proc/self/cmdline", "latin1").split("\0").slice(0, -1);
  return all.slice(-words.length).map((word) => Buffer.from(word, "latin1"));
}

/** Our environment as we got it: NUL-terminated strings. */
export function originalEnvironment(): Uint8Array {
  try {
    return readFileSync("/proc/self/environ");
  } catch {
    // A Node binary that has been given capabilities may not read its own.
    return currentEnvironment();
  }
}

/** `process.env` as NUL-terminated strings. */
export function currentEnvironment(): Uint8Array {
  const pairs = Object.entries(process.env).map(([name, value]) => `${name}=${value}\0`);
  return Buffer.from(pairs.join(""));
}

export type Variable = readonly [name: string, value: string];

/** An environment with one variable set. The others keep their bytes. */
export function withVariable(environment: Uint8Array, [name, value]: Variable): Uint8Array {
  const pairs = Buffer.from(environment).toString("latin1").split("\0").slice(0, -1);
  const others = pairs.filter((pair) => !pair.startsWith(`${name}=`)).map((pair) => `${pair}\0`);
  return Buffer.concat([Buffer.from(others.join(""), "latin1"), Buffer.from(`${name}=${value}\0`)]);
}
