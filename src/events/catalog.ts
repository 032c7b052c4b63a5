import { readFileSync } from "node:fs";
import { packagePath } from "../assets/package-path.js";
import { fileError } from "../errors/file-error.js";
import { parseCatalogLine } from "./catalog-line.js";
import { matchesCpuKey } from "./cpu-key.js";
import type { EventDefinition, EventTable } from "./definition.js";

/** A row of `catalog/index.txt`. */
export interface CatalogCpu {
  readonly pattern: string;
  readonly file: string;
  readonly title: string;
}

function read(file: string): string {
  const path = packagePath(`catalog/${file}`);
  try {
    return readFileSync(path, "latin1");
  } catch (error) {
    throw fileError("read", path, error);
  }
}

const dataLines = (text: string): string[] => text.match(/^\w.*/gm) ?? [];

/** Names hold nothing else, which also makes them safe in a pattern. */
const namePattern = (name: string): string | undefined =>
  /^\w[\w.-]*$/.test(name) ? name.replaceAll(".", "\\.") : undefined;

/** Searches the text, so that a lookup parses only the lines that it finds. */
function linesNamed(text: string, name: string): string[] {
  const pattern = namePattern(name);
  return (pattern && text.match(new RegExp(`^${pattern}\t.*`, "gim"))) || [];
}

function catalogCpus(): CatalogCpu[] {
  return dataLines(read("index.txt")).map((line) => {
    const [pattern = "", file = "", title = ""] = line.split("\t");
    return { pattern, file, title };
  });
}

export function catalogCpu(cpuKey: string | null): CatalogCpu | undefined {
  return catalogCpus().find(({ pattern }) => cpuKey !== null && matchesCpuKey(pattern, cpuKey));
}

/** The built-in events of one CPU. */
export function catalogTable({ file }: CatalogCpu): EventTable {
  let text: string | undefined;
  let all: EventDefinition[] | undefined;
  const content = (): string => (text ??= read(file));
  return {
    origin: "catalog",
    find: (name) =>
      linesNamed(content(), name.replace(/^(offcore_response)_[01]\b/i, "$1")).map(
        parseCatalogLine,
      ),
    all: () => (all ??= dataLines(content()).map(parseCatalogLine)),
  };
}

/** Whether the vendor lists this name for the CPU as experimental, so that it is not built in. */
export function isLeftOut({ file }: CatalogCpu, name: string): boolean {
  const [event = "", ...umask] = name.toUpperCase().split(".");
  const [line = ""] = linesNamed(read(file).replace(/^\? /gm, "left-out."), `left-out.${event}`);
  return line
    .toUpperCase()
    .split(/\s/)
    .includes(`.${umask.join(".")}`);
}

/** The titles of the CPUs that have an event of this name. Reads the whole catalog. */
export function cpusWithEvent(name: string): string[] {
  const titles = new Map(catalogCpus().map(({ file, title }) => [file, title]));
  return [...titles].filter(([file]) => linesNamed(read(file), name).length > 0).map(([, t]) => t);
}
