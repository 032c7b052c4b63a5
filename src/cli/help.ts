import type { Command } from "./command.js";
import { type CommandEntry, commands } from "./commands.js";
import { type Flag, flags } from "./flags.js";

function columns(rows: readonly (readonly [string, string])[]): string {
  const width = Math.max(...rows.map(([left]) => left.length));
  return rows.map(([left, right]) => `  ${left.padEnd(width)}  ${right}\n`).join("");
}

function examples(list: Command["examples"]): string {
  const lines = list.map(([commandLine, meaning]) => `  # ${meaning}\n  ${commandLine}\n`);
  return `Examples:\n${lines.join("\n")}`;
}

export function overviewHelp(): string {
  return [
    "pmukit counts, records and explains a Linux machine's performance counters.\n",
    "Usage: pmukit COMMAND [flags]\n       pmukit --version\n",
    `Commands:\n${columns(commands.map(({ name, summary }) => [name, summary]))}`,
    examples([
      ["pmukit doctor", "See what can be counted here"],
      ["pmukit stat -- make", "Count what a command does"],
      ["pmukit top --simulate demo", "Try it on a simulated server"],
      ["pmukit stat --help", "Learn about one command"],
    ]),
  ].join("\n");
}

export function commandHelp(entry: CommandEntry, command: Command): string {
  const rows = command.flags.map((name): [string, string] => {
    const { short, value, help }: Flag = flags[name];
    return [`${short ? `-${short},` : "   "} --${name}${value ? ` ${value}` : ""}`, help];
  });
  const usage = ["pmukit", entry.name, !command.rawArguments && "[flags]", command.operands];
  return [
    `${entry.summary}.\n`,
    `Usage: ${usage.filter(Boolean).join(" ")}\n`,
    ...(command.about ? [`${command.about}\n`] : []),
    ...(command.rawArguments ? [] : [`Flags:\n${columns(rows)}`]),
    examples(command.examples),
  ].join("\n");
}
