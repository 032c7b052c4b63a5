/** The name of a link to pmukit, and the command that it then acts as. */
const links: ReadonlyMap<string, string> = new Map([
  ["pcm-raw", "pcm-raw"],
  ["pcm-raw.x", "pcm-raw"],
  ["perf_counters", "perf-counters"],
  ["tacc_stats", "tacc-stats"],
]);

/** The command and its arguments. Node leaves the script's path as it was typed, link and all. */
export function commandLine([, program = "", ...args]: readonly string[]): string[] {
  const command = links.get(program.slice(program.lastIndexOf("/") + 1));
  return command ? [command, ...args] : args;
}
