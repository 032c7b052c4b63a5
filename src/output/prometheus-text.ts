// Prometheus' text exposition format, version 0.0.4.

export const contentType = "text/plain; version=0.0.4; charset=utf-8";

/** The series that share a name. A name that ends in `_total` is a counter's, any other a gauge's. */
export interface Family {
  readonly name: string;
  readonly help: string;
}

/** A label whose value is undefined or empty is left out, which means the same to Prometheus. */
export type Labels = Readonly<Record<string, string | number | null | undefined>>;

/** One series and its present value. */
export interface Point {
  readonly family: Family;
  readonly labels: Labels;
  readonly value: number;
}

export const isCounter = ({ name }: Family): boolean => name.endsWith("_total");

const escaped = (text: string): string => text.replace(/[\\"]/g, "\\$&").replaceAll("\n", "\\n");

/** Such as `{socket="0",cpu="4"}`. Whatever a value holds, it stays one label. */
export function labelText(labels: Labels): string {
  const pairs: string[] = [];
  for (const [name, value] of Object.entries(labels)) {
    if ((value ?? "") !== "") pairs.push(`${name}="${escaped(String(value))}"`);
  }
  return pairs.length > 0 ? `{${pairs.join(",")}}` : "";
}

/** A page of points, family by family, each with the `common` labels after its own. */
export function exposition(points: Iterable<Point>, common: Labels = {}): string {
  const sections = new Map<string, string[]>();
  for (const { family, labels, value } of points) {
    const { name, help } = family;
    const lines = sections.get(name) ?? [
      `# HELP ${name} ${help}\n# TYPE ${name} ${isCounter(family) ? "counter" : "gauge"}\n`,
    ];
    lines.push(`${name}${labelText({ ...labels, ...common })} ${value}\n`);
    sections.set(name, lines);
  }
  return [...sections.values()].flat().join("");
}
