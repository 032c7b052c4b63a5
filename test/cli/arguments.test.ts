import { parseArgs } from "node:util";
import fc from "fast-check";
import { expect, it } from "vitest";
import { splitArguments } from "../../src/cli/split-arguments.js";

const known = new Map([
  ["all", { short: "a" }],
  ["strict", {}],
  ["event", { short: "e", value: "LIST" }],
  ["per", { value: "LEVEL" }],
]);
const options = {
  all: { type: "boolean", short: "a" },
  strict: { type: "boolean" },
  event: { type: "string", short: "e" },
  per: { type: "string" },
} as const;

const word = fc.constantFrom(
  ...["", "-", "--", "x", "a=b", "-a", "-e", "-z", "-ae", "-aex", "-ea", "-e=x", "-az", "-e-a"],
  ...["--all", "--all=1", "--per", "--per=", "--per=a=b", "--event", "--nope", "--nope=1"],
  ...["--constructor", "--strict", "--=", "-5"],
);

it("splits arguments as Node's parseArgs does", () => {
  fc.assert(
    fc.property(fc.array(word, { maxLength: 6 }), (args) => {
      const { tokens } = parseArgs({ args, options, strict: false, tokens: true });
      const expected = tokens.map((token) => ({ ...token, inlineValue: undefined }));
      expect(splitArguments(args, known)).toEqual(expected);
    }),
    { numRuns: 2000 },
  );
});
