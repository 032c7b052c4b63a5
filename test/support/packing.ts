import { spawnSync } from "node:child_process";
import { cpSync, existsSync, mkdirSync, readdirSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { tool } from "./tool.js";

const repository = fileURLToPath(new URL("../../", import.meta.url));

/** What `npm run` tells its scripts about this checkout would lead a nested npm back to it. */
const outsideEnv = Object.fromEntries(
  Object.entries(process.env).filter(
    ([name]) => !/^npm_(package|lifecycle|command|config_(local_prefix|loglevel))/.test(name),
  ),
);

/** Runs npm in a folder outside the checkout. */
export const npm = (cwd: string, ...args: string[]) =>
  tool("npm", [...args, "--no-audit", "--no-fund", "--prefer-offline"], { cwd, env: outsideEnv });

/** Whether npm's registry answers. */
export function registryAnswers() {
  const args = ["view", "node-api-headers", "name", "--fetch-retries=0", "--prefer-online"];
  return spawnSync("npm", args, { timeout: 30_000 }).status === 0;
}

/** Copies the working tree, edits included, without anything that git ignores. */
export function copyCheckout(to: string) {
  const list = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"];
  for (const path of tool("git", list, { cwd: repository }).split("\0")) {
    if (path && existsSync(join(repository, path))) cpSync(join(repository, path), join(to, path));
  }
}

/** Makes the tarball in `folder`, from a copy: packing rebuilds dist/, which other tests are using. */
export function pack(folder: string) {
  const source = join(folder, "source");
  copyCheckout(source);
  symlinkSync(join(repository, "node_modules"), join(source, "node_modules"));
  npm(source, "pack", "--pack-destination", folder);
  rmSync(source, { recursive: true });
  return join(folder, readdirSync(folder).find((name) => name.endsWith(".tgz"))!);
}

/** Installs a tarball or URL as the only dependency of a new project in `folder`. */
export function installInto(folder: string, source: string, ...flags: string[]) {
  mkdirSync(folder, { recursive: true });
  npm(folder, "install", "--prefix", folder, source, ...flags);
}
