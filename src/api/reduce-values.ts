import { asTerm, exact, judge, worse } from "../analysis/verdict.js";
import { badInput } from "../errors/pmu-error.js";
import type { Value } from "../model/value.js";

/** Folds values of one name. A missing one never reaches the reducer, which would take it for 0. */
export function reduceValues(
  values: readonly Value[],
  reducer: (a: number, b: number) => number,
): Value {
  const first = values[0] as Value;
  const numbers = values.flatMap(({ value }) => value ?? []);
  if (numbers.length === 0) return first;
  // Not `reduce(reducer)`: `Math.max` would take in the index as well.
  const result = numbers.reduce((a, b) => reducer(a, b));
  if (!Number.isFinite(result)) {
    throw badInput(`The reducer gave ${String(result)}.`, "Make it return a finite number.");
  }
  const coverage = values.reduce((least, { coverage = 1 }) => Math.min(least, coverage), 1);
  return judge(result, first.unit, values.map(asTerm).reduce(worse, exact), coverage);
}
