import { type SpawnSyncOptions, spawnSync } from "node:child_process";

/** Runs a program that has to succeed, and returns its standard output. */
export function tool(file: string, args: string[], options: SpawnSyncOptions = {}) {
  const { status, signal, error, stdout, stderr } = spawnSync(file, args, {
    timeout: 600_000,
    maxBuffer: 1 << 28,
    ...options,
  });
  if (status === 0) return stdout.toString();
  const cause = error?.message ?? signal ?? `status ${status}`;
  throw new Error(`${file} ${args.join(" ")} failed (${cause})\n${stdout ?? ""}${stderr ?? ""}`);
}
