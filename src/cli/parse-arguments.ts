import { parseArgs } from "node:util";
import { didYouMean } from "../errors/nearest.js";
import { badInput } from "../errors/pmu-error.js";
import type { Command, Invocation } from "./command.js";
import { type Flag, type FlagName, flags } from "./flags.js";

type Token = NonNullable<ReturnType<typeof parseArgs>["tokens"]>[number];
type Given = Record<string, string | string[] | true>;

/** Node's own parser does the splitting: a CLI library would add half again to our start-up time. */
function tokenize(command: Command, args: readonly string[]): Token[] {
  const options: Record<string, { type: "string" | "boolean"; short?: string }> = {
    help: { type: "boolean", short: "h" },
  };
  for (const name of command.flags) {
    const { value, short }: Flag = flags[name];
    options[name] = { type: value ? "string" : "boolean", ...(short && { short }) };
  }
  return parseArgs({ args: [...args], options, strict: false, tokens: true }).tokens;
}

function take(given: Given, name: FlagName, typed: string, value: string | undefined): void {
  const flag: Flag = flags[name];
  if (!flag.value) {
    if (value !== undefined) throw badInput(`${typed} takes no value.`, `Write just ${typed}.`);
    given[name] = true;
    return;
  }
  if (value === undefined || value === "" || /^--|^-[a-zA-Z]$/.test(value)) {
    throw badInput(`${typed} needs a value.`, `Write ${typed} ${flag.value}. ${flag.help}.`);
  }
  const earlier = given[name];
  if (flag.repeatable) given[name] = Array.isArray(earlier) ? [...earlier, value] : [value];
  else if (earlier === undefined || earlier === value) given[name] = value;
  else throw badInput(`${typed} is given twice: ${earlier} and ${value}.`, "Give it once.");
}

/** Takes a command's arguments apart, or finds that help is asked for. */
export function parseArguments(
  name: string,
  command: Command,
  args: readonly string[],
): Invocation | "help" {
  const given: Given = {};
  const operands: string[] = [];
  let dashesAt: number | undefined;
  const seeHelp = `See \`pmukit ${name} --help\`.`;
  for (const token of tokenize(command, args)) {
    if (token.kind === "option") {
      if (token.name === "help") return "help";
      const known = command.flags.find((flag) => flag === token.name);
      if (!known) {
        const longNames = command.flags.map((flag) => `--${flag}`);
        const remedy = didYouMean(token.rawName, longNames, seeHelp);
        throw badInput(`\`pmukit ${name}\` has no flag ${token.rawName}.`, remedy);
      }
      take(given, known, token.rawName, token.value);
    } else if (command.runsCommand) {
      operands.push(...args.slice(token.index + (token.kind === "positional" ? 0 : 1)));
      break;
    } else if (token.kind === "positional") {
      operands.push(token.value);
    } else {
      dashesAt = operands.length;
    }
  }
  if (operands.length > 0 && !command.operands) {
    throw badInput(`\`pmukit ${name}\` takes no argument, but got "${operands[0]}".`, seeHelp);
  }
  if (given.json && given.csv) throw badInput("Both --json and --csv are given.", "Choose one.");
  return { flags: given, operands, dashesAt };
}
