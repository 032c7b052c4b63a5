/** The middle value. */
export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return (
    ((sorted[Math.floor(middle)] ?? Number.NaN) + (sorted[Math.ceil(middle)] ?? Number.NaN)) / 2
  );
}

/** Measures every contender once a round, in a new order each time, so that noise hits all alike. */
export async function runRounds<Name extends string, Result>(
  count: number,
  names: readonly Name[],
  measure: (name: Name) => Result | Promise<Result>,
): Promise<Record<Name, Result>[]> {
  const rounds: Record<Name, Result>[] = [];
  while (rounds.length < count) {
    const round = {} as Record<Name, Result>;
    const waiting = [...names];
    while (waiting.length > 0) {
      const [name] = waiting.splice(Math.floor(Math.random() * waiting.length), 1) as [Name];
      round[name] = await measure(name);
    }
    rounds.push(round);
  }
  return rounds;
}
