// Follows a page as a reader would: block after block, in one empty folder.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, existsSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { transformSync } from "esbuild";
import { repository } from "../support/needs.js";
import { scratch } from "../support/scratch.js";
import { faultsIn } from "./command-line.js";
import { type Block, isProgram, isShell, type Page, readSession } from "./manual.js";
import { notRun, realPrograms, settingOf, standIns, workloads } from "./stand-ins.js";

const folders = (process.env.PATH ?? "").split(delimiter);
const find = (name: string) => folders.map((folder) => join(folder, name)).find(existsSync)!;

/** An absolute path, a way up, or a URL; but for /dev/null, /dev/stdin and loopback. */
const reachesOut = /(^|[\s=<>'"])(\/(?!dev\/(null|stdin)\b)\w|\.\.\/)|:\/\/(?!127\.0\.0\.1:)/;

function makeHome(page: Page) {
  const { machine, files, env } = settingOf(page.path);
  const scripts = Object.entries({
    ...workloads,
    ...Object.fromEntries(Object.entries(standIns).map(([name, code]) => [`bin/${name}`, code])),
  }).map(([path, code]) => [path, `#!${find("bash")}\n${code}\n`] as const);
  const home = scratch({ ...files, ...Object.fromEntries(scripts) });
  for (const [path] of scripts) chmodSync(join(home, path), 0o755);
  for (const name of realPrograms) symlinkSync(find(name), join(home, "bin", name));
  mkdirSync(join(home, "node_modules"));
  symlinkSync(repository, join(home, "node_modules/pmukit"));
  const own = { HOME: home, PATH: join(home, "bin"), TZ: "UTC", PMUKIT_NO_CODE_CACHE: "1" };
  return { cwd: home, env: { ...own, PMUKIT_SIMULATE: machine, ...env } };
}

type Home = ReturnType<typeof makeHome>;

/** Stops at the first command that fails, and then ends whatever the script left running. */
async function runScript(script: string, home: Home) {
  const args = ["--norc", "-eo", "pipefail", "-c", `exec 2>&1 < /dev/null\n${script}`];
  const shell = spawn(find("bash"), args, { ...home, detached: true, timeout: 100_000 });
  const output = shell.stdout.setEncoding("utf8").toArray();
  const [status] = await once(shell, "exit");
  try {
    process.kill(-shell.pid!, "SIGKILL");
  } catch {
    // Nothing was left.
  }
  return { status, output: (await output).join("") };
}

const failure = (status: unknown, output: string) => `status ${status}\n${output.slice(-1500)}`;

/** Each shown line must be printed, in that order. An ellipsis stands for anything. */
function unprinted(shown: string[], output: string) {
  let rest = output.split("\n").map((line) => line.trimEnd());
  return shown.filter((line) => {
    const literal = line.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
    const at = rest.findIndex((printed) => printed.match(`^${literal.replaceAll("…", ".*")}$`));
    if (line.trim() !== "…") rest = rest.slice(at + 1);
    return at < 0;
  });
}

async function shellFaults(block: Block, home: Home) {
  const { commands, shown } = readSession(block);
  const parsed = commands.filter((command) => notRun.some(({ pattern }) => pattern.test(command)));
  const run = commands.filter((command) => !parsed.includes(command));
  const unsafe = run.filter((command) => reachesOut.test(command.replace(/\s#.*/g, "")));
  if (unsafe.length > 0) return unsafe.map((command) => `${command}: reaches outside its folder`);
  const machine = home.env.PMUKIT_SIMULATE;
  const faults = (await Promise.all(parsed.map((command) => faultsIn(command, machine)))).flat();
  const { status, output } = await runScript(run.join("\n"), home);
  if (status !== 0) return [...faults, failure(status, output)];
  if (parsed.length > 0) return faults;
  return unprinted(shown, output).map((line) => `did not print: ${line}`);
}

/** A program counts on this machine, as it would for a reader, unless it would write registers. */
async function programFaults({ code }: Block, home: Home) {
  const lowered = transformSync(code, { loader: "ts", target: "node20" }).code;
  writeFileSync(join(home.cwd, "example.mjs"), lowered);
  const machine = /\baccess\b|PMUKIT_ACCESS/.test(code) ? "" : "unset PMUKIT_SIMULATE; ";
  const { status, output } = await runScript(`${machine}node example.mjs`, home);
  if (status !== 0) return [failure(status, output)];
  return /\S/.test(output) && !/\b(undefined|NaN)\b/.test(output) ? [] : [`printed: ${output}`];
}

/** What goes wrong in a page's blocks of shell, JavaScript and TypeScript. */
export async function runPage(page: Page, blocks = page.blocks) {
  const home = makeHome(page);
  const { status, output } = await runScript(settingOf(page.path).before ?? "", home);
  if (status !== 0) return [`${page.path}, preparing: ${failure(status, output)}`];
  const faults: string[] = [];
  for (const block of blocks) {
    const check = isShell(block) ? shellFaults : isProgram(block) ? programFaults : undefined;
    for (const fault of (await check?.(block, home)) ?? []) faults.push(`${block.place}: ${fault}`);
  }
  return faults;
}
