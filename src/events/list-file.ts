import { PmuError } from "../errors/pmu-error.js";
import { jsonExcess } from "../recording/json-size.js";
import { readUpTo } from "../recording/read-up-to.js";

/** Intel's largest list is about 3 MB. */
export const largestFileMb = 16;

/** One object of a vendor's JSON file, as it is written there. */
export interface ListEntry {
  readonly file: string;
  readonly fields: Readonly<Record<string, unknown>>;
}

export function badList(place: string, problem: string, cause?: unknown): PmuError {
  return new PmuError("bad-file", {
    message: `${place}: ${problem}`,
    remedy: "Correct the file, or get a fresh copy with `pmukit events install`.",
    cause,
  });
}

/** A file's text, without a byte-order mark. Windows tools may have saved it as UTF-16. */
export function readText(path: string, mostMb = largestFileMb): string {
  const bytes = readUpTo(path, mostMb * 2 ** 20 + 1);
  if (bytes.length > mostMb * 2 ** 20) {
    throw new PmuError("bad-file", {
      message: `${path} is over ${mostMb} MB, too large for a list of events or metrics.`,
      remedy: "Check the path.",
    });
  }
  const utf16 = bytes[0] === 0xff && bytes[1] === 0xfe;
  return bytes.toString(utf16 ? "utf16le" : "utf8").replace(/^\uFEFF/, "");
}

/** The lines of a file of events or metrics that a person wrote. */
export const readLines = (path: string): string[] => readText(path, 1).split(/\r\n?|\n/);

export function readJson(path: string): unknown {
  const text = readText(path);
  try {
    return parseJson(path, text);
  } catch {
    // People annotate their copies. Lines stay where they are, for the error's sake.
    const stringOrComment = /("[^"\\\n]*(?:\\.[^"\\\n]*)*")|(?:#|\/\/).*/g;
    return parseJson(path, text.replace(stringOrComment, "$1"));
  }
}

function parseJson(path: string, text: string): unknown {
  const tooMuch = jsonExcess(text);
  if (tooMuch) throw badList(path, `it ${tooMuch}.`);
  try {
    return JSON.parse(text);
  } catch (error) {
    const { message } = error as SyntaxError;
    const position = /position (\d+)/.exec(message)?.[1];
    const line = position && `, line ${text.slice(0, Number(position)).split("\n").length}`;
    throw badList(`${path}${line ?? ""}`, `not valid JSON (${message.split("\n")[0]}).`, error);
  }
}

/** The objects of a list: a bare array, or the array under `Events` or `Metrics`. */
export function readEntries(file: string): ListEntry[] {
  const json = readJson(file) as { Events?: unknown; Metrics?: unknown } | null;
  const list = Array.isArray(json) ? json : (json?.Events ?? json?.Metrics);
  if (!Array.isArray(list)) throw badList(file, "it holds no list of events or metrics.");
  return list.map((fields: unknown, index) => {
    if (typeof fields === "object" && fields !== null) return { file, fields } as ListEntry;
    throw badList(file, `entry ${index + 1} is not an object.`);
  });
}

/** A field's text; empty where it is left out or holds one of the lists' words for nothing. */
export function textOf({ fields }: ListEntry, key: string): string {
  const value = fields[key];
  const text = typeof value === "string" || typeof value === "number" ? `${value}`.trim() : "";
  return /^(?:null|na)$/i.test(text) ? "" : text;
}

/** An error about one field, with the line on which its entry is named. */
export function badField(entry: ListEntry, key: string, problem: string): PmuError {
  const name = textOf(entry, "EventName") || textOf(entry, "ArchStdEvent");
  const lines = readText(entry.file).split("\n");
  const line = name === "" ? 0 : lines.findIndex((text) => text.includes(`"${name}"`)) + 1;
  const place = line > 0 ? `${entry.file}, line ${line}` : entry.file;
  return badList(place, `${key} of ${name || "an entry"} is "${textOf(entry, key)}", ${problem}.`);
}
