import { existsSync, readdirSync, readFileSync } from "node:fs";
import { shared } from "../support/needs.js";

const pathOf = (trace: string, file: string) => shared("data", "traces", trace, file);
const linesOf = (trace: string, file: string) =>
  readFileSync(pathOf(trace, file), "utf8").trimEnd().split("\n");

/** The runs of pcm-raw that ended well. */
export const successfulTraces = () =>
  readdirSync(shared("data", "traces"), { withFileTypes: true })
    .filter((entry) => entry.isDirectory())
    .map((entry) => entry.name)
    .filter((trace) =>
      /^command: pcm-raw.*^exit: 0/ms.test(linesOf(trace, "command.txt").join("\n")),
    );

/** A trace's command line, as a simulated machine and pmukit's options. */
export function requestOf(trace: string) {
  const facts = Object.fromEntries(linesOf(trace, "command.txt").map((line) => line.split(": ")));
  const words: string[] = facts.command.split(" ");
  return {
    machine: facts.variant === "none" ? facts.machine : `${facts.machine}+${facts.variant}`,
    events: words.filter((_, at) => words[at - 1] === "-e"),
    options: {
      eventFiles: words.includes("-el") ? [pathOf(trace, "events.txt")] : [],
      eventPath: words.includes("-ep") ? shared("data", "perfmon") : undefined,
    },
  };
}

/** What was printed for each label's first interval: a number for each CPU, or socket and unit. */
export function printed(trace: string) {
  const numbers = new Map<string, bigint[]>();
  const add = (label: string, cells: unknown[]) =>
    numbers.has(label) ||
    numbers.set(
      label,
      cells.map((cell) => BigInt(cell as string)),
    );
  if (existsSync(pathOf(trace, "output.jsonl"))) {
    for (const row of linesOf(trace, "output.jsonl").map((line) => JSON.parse(line))) {
      add(row.Event, Object.values(row).slice(5));
    }
    return numbers;
  }
  const rows = linesOf(trace, "output.csv").map((line) => line.split(","));
  const data = rows.filter(([date]) => date === "2025-01-01");
  const [, header = []] = rows;
  if (header[2] !== "ms") for (const row of data) add(row[2]!, row.slice(5).filter(Boolean));
  else {
    for (const label of header.slice(3).filter(Boolean)) {
      add(
        label,
        data[0]!.filter((_, column) => header[column] === label),
      );
    }
  }
  return numbers;
}

/** Each register that pcm-raw had programmed while it counted, named as the simulator does. */
export function programmed(trace: string) {
  return linesOf(trace, "writes.tsv")
    .map((line) => line.split("\t"))
    .filter(([kind]) => kind === "state")
    .map(([, , , space, target, address, , value, label]) => ({
      place: `${space} ${space === "pci" ? "0000:" : ""}${target}`,
      address: address!,
      value: BigInt(value!),
      label: label!,
    }));
}
