import { PmuError } from "../errors/pmu-error.js";
import { parseEventList, type SpelledGroup } from "./event-list.js";
import { limitCount, readLines } from "./list-file.js";
import type { EventResolver } from "./resolver.js";
import { parseTerms, termValue } from "./terms.js";

/** Terms whose value is text. */
const textTerms = /^(?:name|metric-id|i?lookupf?|call-graph|bits)$|:/;

/** A `#` starts a comment at the start of a line, or after a blank or a separator. */
const withoutComment = (line: string): string => line.replace(/(?:^|(?<=[\s,;]))#.*/, "");

/** Blanks around the parts of an event mean nothing, and must not end up in its label. */
const withoutBlanks = (line: string): string =>
  line.replace(/='[^']*'|\s+/g, (match, at: number) => {
    if (match.startsWith("=")) return match;
    const neighbours = (line[at - 1] ?? ",") + (line[at + match.length] ?? ",");
    return /[,;:/={}]/.test(neighbours) ? "" : " ";
  });

/** A bad number is found even where the event's PMU, and so its fields, are not known. */
function checkNumbers(event: string): void {
  const terms = parseTerms(/\/((?:='[^']*'|[^/])*)/.exec(event)?.[1] ?? "");
  for (const term of terms) if (!textTerms.test(term.key)) termValue(term);
}

function parseLine(text: string): SpelledGroup[] {
  const list = text.replace(/,$/, "");
  return list === "" ? [] : parseEventList(list);
}

function located(error: unknown, place: string): unknown {
  if (!(error instanceof PmuError)) return error;
  const { code, message, remedy } = error;
  return new PmuError(code, { message: `${place}: ${message}`, remedy, cause: error });
}

/** A `;` makes one group of all events since the last. It may be split if it does not fit. */
function closeGroup(section: readonly SpelledGroup[]): SpelledGroup[] {
  const events = section.filter((group) => !group.together).flatMap((group) => group.events);
  const loose = events.length > 0 ? [{ events, together: true, weak: true }] : [];
  return [...loose, ...section.filter((group) => group.together)];
}

/**
 * Reads a file of events: one or more a line, `#` comments, and pcm's `;` to end a group. With a
 * resolver, a name or modifier that it refuses is reported with its line too.
 */
export function readEventFile(
  path: string,
  resolver?: Pick<EventResolver, "resolve">,
): SpelledGroup[] {
  const sections: SpelledGroup[][] = [[]];
  const lines = readLines(path);
  if (lines.some((line) => line.includes("\0"))) {
    const remedy = "An event file is plain text, with one event a line.";
    throw new PmuError("bad-file", { message: `${path} is not a text file.`, remedy });
  }
  let count = 0;
  for (const [index, line] of lines.entries()) {
    try {
      const parts = withoutBlanks(withoutComment(line)).split(";");
      for (const [position, part] of parts.entries()) {
        if (position > 0) sections.push([]);
        const groups = parseLine(part);
        for (const event of groups.flatMap(({ events }) => events)) {
          limitCount("The file", ++count, "events");
          checkNumbers(event);
          resolver?.resolve(event);
        }
        sections.at(-1)?.push(...groups);
      }
    } catch (error) {
      throw located(error, `${path}, line ${index + 1}`);
    }
  }
  const groups = sections.length > 1 ? sections.flatMap(closeGroup) : sections.flat();
  if (groups.length > 0) return groups;
  const remedy = "Write one event a line.";
  throw new PmuError("bad-file", { message: `${path} names no events.`, remedy });
}
