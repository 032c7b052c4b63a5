// Builds the program that `pmukit doctor --validate` counts.
// With --all-architectures, also for every other architecture that has a compiler here.
import { spawnSync } from "node:child_process";
import { mkdirSync, readdirSync, statSync } from "node:fs";

const crossCompilers = { x64: "x86_64-linux-gnu-gcc", arm64: "aarch64-linux-gnu-gcc" };

const flags = [
  ...["-std=gnu11", "-O2", "-Wall", "-Wextra", "-D_GNU_SOURCE"],
  ...["-static", "-nostdlib", "-ffreestanding", "-fno-stack-protector", "-fno-pie", "-no-pie"],
];

const modifiedMs = (path: string): number =>
  statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

function compile(arch: string, compiler: string): void {
  const folder = `prebuilds/linux-${arch}`;
  const output = `${folder}/pmukit-kernels`;
  const inputs = [import.meta.filename, ...readdirSync("kernels").map((name) => `kernels/${name}`)];
  if (modifiedMs(output) > Math.max(...inputs.map(modifiedMs))) return;
  // The main build says what a missing compiler means.
  if (spawnSync(compiler, ["--version"]).status !== 0) return;
  mkdirSync(folder, { recursive: true });
  const args = [...flags, "-o", output, "kernels/main.c", `kernels/${arch}.S`];
  if (spawnSync(compiler, args, { stdio: "inherit" }).status !== 0) process.exit(1);
}

for (const [arch, cross] of process.platform === "linux" ? Object.entries(crossCompilers) : []) {
  if (arch === process.arch) compile(arch, process.env.CC ?? "cc");
  else if (process.argv.includes("--all-architectures")) compile(arch, cross);
}
