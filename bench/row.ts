import { median } from "./rounds.js";

/** One line of the results. */
export interface Row {
  readonly measure: string;
  readonly pmukit: string;
  readonly peer: string;
  readonly result: string;
  readonly target?: { readonly text: string; readonly met: boolean };
}

/** Three significant digits, or all of a larger whole number's. */
export const figure = (value: number): string =>
  Math.abs(value) >= 100 ? Math.round(value).toLocaleString("en-US") : value.toPrecision(3);

interface Comparison {
  readonly measure: string;
  readonly unit: string;
  readonly peer: string;
  /** For each round, pmukit's figure and the peer's. */
  readonly pairs: readonly (readonly [number, number])[];
  readonly atMost?: number;
}

/** Medians of both, and the median and range of the ratios within rounds. */
export function ratioRow({ measure, unit, peer, pairs, atMost }: Comparison): Row {
  const ratios = pairs.map(([ours, theirs]) => ours / theirs);
  const ratio = median(ratios);
  const range = `${Math.min(...ratios).toFixed(2)} to ${Math.max(...ratios).toFixed(2)}`;
  return {
    measure,
    pmukit: `${figure(median(pairs.map(([ours]) => ours)))} ${unit}`,
    peer: `${peer}: ${figure(median(pairs.map(([, theirs]) => theirs)))} ${unit}`,
    result: `${ratio.toFixed(2)} x (${range})`,
    target:
      atMost === undefined
        ? undefined
        : { text: `at most ${atMost.toFixed(2)} x`, met: ratio <= atMost },
  };
}

export function markdownTable(rows: readonly Row[]): string {
  const head = ["Measure", "pmukit", "Compared with", "Result (range)", "Target", "Verdict"];
  const body = rows.map(({ measure, pmukit, peer, result, target }) => {
    const verdict = target ? [target.text, target.met ? "met" : "**missed**"] : ["", ""];
    return [measure, pmukit, peer, result, ...verdict];
  });
  return [head, head.map(() => "---"), ...body]
    .map((cells) => `| ${cells.join(" | ")} |`)
    .join("\n");
}
