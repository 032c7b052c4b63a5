import { append } from "../model/multimap.js";
import type { Row, Spread, Summary } from "./summary.js";
import { asTerm, judge, worse } from "./verdict.js";

const total = (numbers: readonly number[]): number => numbers.reduce((a, b) => a + b, 0);
const mean = (numbers: readonly number[]): number => total(numbers) / numbers.length;

function spreadOf(numbers: readonly number[]): Spread {
  const [centre, runs] = [mean(numbers), numbers.length];
  const squares = total(numbers.map((number) => (number - centre) ** 2));
  return {
    runs,
    stddev: runs > 1 ? Math.sqrt(squares / (runs - 1)) : null,
    min: numbers.reduce((a, b) => Math.min(a, b)),
    max: numbers.reduce((a, b) => Math.max(a, b)),
  };
}

/** A run without a value is left out of the mean, which is then partial. Flags are joined. */
function combine(rows: readonly Row[]): Row {
  const first = rows[0] as Row;
  const counted = rows.filter((row) => row.value !== null);
  if (counted.length === 0) return first;
  const numbers = counted.map((row) => row.value as number);
  const verdict = rows.map(asTerm).reduce(worse);
  const coverage = mean(counted.map((row) => row.coverage ?? 1));
  const { name, type, where, share, parent, implied, note } = first;
  const label = { name, type, where, share, parent, implied, note };
  if (counted[0]?.flags) {
    const count = counted.reduce((union, row) => union | (row.count ?? 0n), 0n);
    const flags = [...new Set(counted.flatMap((row) => row.flags ?? []))];
    return { ...label, ...judge(Number(count), first.unit, verdict), count, flags };
  }
  const value = judge(mean(numbers), first.unit, verdict, coverage);
  return { ...label, ...value, spread: spreadOf(numbers) };
}

/** The mean of repeated runs, with each value's spread. Samples are added up. */
export function combineRepeats(summaries: readonly Summary[]): Summary {
  const alike = new Map<string, Row[]>();
  for (const { values } of summaries) {
    // An event can be asked for twice, so each row is matched by its turn as well.
    const turns = new Map<string, number>();
    for (const row of values) {
      const label = JSON.stringify([row.type, row.name, row.where]);
      const turn = (turns.get(label) ?? 0) + 1;
      turns.set(label, turn);
      append(alike, label + turn, row);
    }
  }
  const seconds = summaries.map((summary) => summary.seconds);
  return {
    seconds: mean(seconds),
    spread: spreadOf(seconds),
    samples: total(summaries.map((summary) => summary.samples)),
    missedSamples: total(summaries.map((summary) => summary.missedSamples)),
    values: [...alike.values()].map(combine),
  };
}
