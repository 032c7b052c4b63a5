/** A flag with its value, an operand, or `--`. `index` is its place among the arguments. */
export type Token = { readonly index: number } & (
  | {
      readonly kind: "option";
      /** The long name, if the flag is known. */
      readonly name: string;
      readonly rawName: string;
      readonly value: string | undefined;
    }
  | { readonly kind: "positional"; readonly value: string }
  | { readonly kind: "option-terminator" }
);

/** Flags by long name. One with a `value` takes one. */
type Known = ReadonlyMap<string, { readonly short?: string; readonly value?: string }>;

function longName(letter: string, known: Known): string | undefined {
  for (const [name, { short }] of known) if (short === letter) return name;
  return undefined;
}

/**
 * Splits arguments as `getopt_long` and Node's `parseArgs` do. Loading the latter would add 5% to
 * the CPU time of `stat`.
 */
export function splitArguments(args: readonly string[], known: Known): Token[] {
  const tokens: Token[] = [];
  let ended = false;
  for (let next = 0; next < args.length; ) {
    const index = next;
    const word = args[next++] as string;
    if (ended || word === "-" || !word.startsWith("-")) {
      tokens.push({ kind: "positional", index, value: word });
    } else if (word === "--") {
      tokens.push({ kind: "option-terminator", index });
      ended = true;
    } else if (word.startsWith("--")) {
      const equals = word.indexOf("=", 3);
      const rawName = equals < 0 ? word : word.slice(0, equals);
      const name = rawName.slice(2);
      const value = equals < 0 ? known.get(name)?.value && args[next++] : word.slice(equals + 1);
      tokens.push({ kind: "option", index, name, rawName, value });
    } else {
      // Letters are flags up to the first that takes a value, which is the rest or the next word.
      let value: string | undefined;
      for (let at = 1; at < word.length && value === undefined; at++) {
        const letter = word.charAt(at);
        const name = longName(letter, known) ?? letter;
        if (known.get(name)?.value) value = word.slice(at + 1) || args[next++];
        tokens.push({ kind: "option", index, name, rawName: `-${letter}`, value });
      }
    }
  }
  return tokens;
}
