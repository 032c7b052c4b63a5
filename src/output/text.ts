import { styleText } from "node:util";

export interface RenderOptions {
  readonly colour: boolean;
}

export type Style = "bold" | "dim" | "red" | "yellow" | "green" | "cyan";

/** Control characters, line separators, and the marks that reorder the text around them. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: finding them is the point
const controls = /[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g;

/** Users' text made safe for one line of a terminal. */
export function plainText(text: string): string {
  return text.replace(controls, (found) => ("\t\n\r".includes(found) ? " " : "?"));
}

/** Text for a terminal: made plain, then styled if colour is wanted. */
export function paint(text: string, style: Style | undefined, options: RenderOptions): string {
  const plain = plainText(text);
  if (!options.colour || !style || plain === "") return plain;
  // The caller knows where the text goes; Node would ask `process.stdout`.
  return styleText(style, plain, { validateStream: false });
}
