import { plainText } from "../text.js";

/** HTML that we wrote. Anything else that goes into a page is text, and is escaped. */
export class Markup {
  constructor(readonly source: string) {}
}

type Content = Markup | string | number | false | undefined | readonly Content[];

function sourceOf(content: Content): string {
  if (content instanceof Markup) return content.source;
  if (content === false || content === undefined) return "";
  if (typeof content === "object") return content.map(sourceOf).join("");
  return plainText(String(content)).replace(/[&<>"']/g, (sign) => `&#${sign.charCodeAt(0)};`);
}

/** A template whose values stay text, in elements and in quoted attributes alike. */
export function html(parts: TemplateStringsArray, ...values: Content[]): Markup {
  const tight = (part: string): string => part.replace(/\n\s*/g, "\n");
  return new Markup(parts.map((part, at) => tight(part) + sourceOf(values[at])).join(""));
}

/** A part of the page, with an entry in its menu. */
export interface Section {
  readonly id: string;
  readonly title: string;
  readonly body: Markup;
}
