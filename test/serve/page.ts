export interface Series {
  name: string;
  labels: Record<string, string>;
  value: number;
}

/** Reads Prometheus' text format, as its documentation gives it. */
export function parsePage(text: string): Series[] {
  const unescaped = (value: string) => value.replace(/\\(.)/g, (_, c) => (c === "n" ? "\n" : c));
  return text
    .split("\n")
    .filter((line) => line !== "" && !line.startsWith("#"))
    .map((line) => {
      const [, name, pairs = "", value] = /^(\w+)(?:\{(.*)\})? (\S+)$/s.exec(line)!;
      const labels = [...pairs.matchAll(/(\w+)="((?:[^"\\]|\\.)*)"/gs)];
      return {
        name: name!,
        labels: Object.fromEntries(labels.map(([, key, text]) => [key, unescaped(text!)])),
        value: Number(value),
      };
    });
}

export const select = (page: Series[], name: string, labels: Record<string, string> = {}) =>
  page.filter(
    (series) =>
      series.name === name &&
      Object.entries(labels).every(([key, value]) => series.labels[key] === value),
  );

/** The sum of the series that match; undefined if there is none. */
export function total(page: Series[], name: string, labels?: Record<string, string>) {
  const found = select(page, name, labels);
  return found.length > 0 ? found.reduce((sum, { value }) => sum + value, 0) : undefined;
}
