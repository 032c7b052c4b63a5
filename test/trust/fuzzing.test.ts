import { writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, it, vi } from "vitest";
import { commands } from "../../src/cli/commands.js";
import { parseArguments } from "../../src/cli/parse-arguments.js";
import { PmuError } from "../../src/errors/pmu-error.js";
import { encodeChunk, headBytes, preambleBytes } from "../../src/recording/chunk.js";
import { encodeEnding } from "../../src/recording/encode.js";
import { samples } from "../importers/files.js";
import { bytesOf, collect, steadyRun } from "../support/runs.js";
import { scratch } from "../support/scratch.js";
import { effort } from "./effort.js";

vi.mock("../../src/cli/sink.js", async (original) => {
  const nowhere = { terminal: false, colour: false, write() {}, close() {} };
  return { ...(await original<object>()), stdout: nowhere, stderr: nowhere, warn() {} };
});

const runs = { numRuns: effort(25, 1000) };
const file = join(scratch(), "input");

/** Runs a command on a file, and gives whether it was accepted. Only a PmuError may refuse it. */
async function accepts(content: string | Uint8Array, [name, ...args]: string[]) {
  writeFileSync(file, content);
  const { command } = await commands.find((entry) => entry.name === name)!.load();
  const invocation = parseArguments(name!, command, args);
  if (invocation === "help") throw new Error("Only help was asked for");
  try {
    await command.run(invocation);
    return true;
  } catch (error) {
    if (error instanceof PmuError) return false;
    throw error;
  }
}

const readings = [
  ["report", file],
  ["report", file, "--html", "-"],
  ["report", file, "--json", "--per", "socket", "--from", "1s"],
  ["diff", file, file],
  ...["csv", "parquet", "pmk", "lua", "tacc"].map((format) => ["export", file, "--format", format]),
];

const words = [..."0-9,;:/{}()'\"[]=.%!$#@*\\ \t\r\n\0é", "", "__proto__", "constructor", "0x"];
const numbers = ["1e999", "NaN", "-1", "4294967296", "18446744073709551616", "9".repeat(400)];

/** `text` with a few stretches replaced, by odd words or by other parts of itself. */
function edited(text: string) {
  const place = fc.noBias(fc.nat(text.length));
  const part = fc.tuple(place, fc.nat(60)).map(([at, length]) => text.slice(at, at + length));
  const put = fc.oneof(fc.constantFrom(...words), fc.constantFrom(...numbers), part);
  return fc
    .array(fc.tuple(place, fc.nat(6), put), { minLength: 1, maxLength: 3 })
    .map((edits) =>
      edits.reduce((now, [at, cut, word]) => now.slice(0, at) + word + now.slice(at + cut), text),
    );
}

it.each(Object.entries(samples))("any edit of a %s file is read or refused", async (_, text) => {
  expect(await accepts(text, readings[0]!)).toBe(true);
  const reading = fc.constantFrom(...readings);
  await fc.assert(
    fc.asyncProperty(edited(text), reading, async (...input) => void (await accepts(...input))),
    runs,
  );
});

it.each([
  [
    "--event-file",
    file,
    "{cycles,instructions}:u, # two\ncore/config=0x43003c,name='ab'/;\nUNC_M_CAS_COUNT.RD,r01c2\n",
  ],
  [
    "-m",
    `@${file}`,
    "ipc # one\na=max(cycles, 1) / duration_time\nb=a * #num_cpus if a > 1 else 0\n",
  ],
])("any edit of a file after %s is read or refused", async (flag, value, text) => {
  const explain = ["explain", "--cpu", "GenuineIntel-6-55-4", flag, value];
  expect(await accepts(text, explain)).toBe(true);
  await fc.assert(
    fc.asyncProperty(edited(text), async (content) => void (await accepts(content, explain))),
    runs,
  );
});

/** Every place in a JSON value, as its holder and its key. */
const slots = (value: any): [any, string][] =>
  typeof value === "object" && value !== null
    ? Object.keys(value).flatMap((key) => [[value, key] as [any, string], ...slots(value[key])])
    : [];

const optional = `gauge bitSet averaged width scale maxRate partners movesWith takenOverNs prescaled
  merged clock parent share kind intervalNs thread cgroup host`.split(/\s+/);
const oddNumbers = [0, 1, 2, -1, 64, 1e-300, 2 ** 32, 2 ** 53 - 1, 1e300];
const oddTexts = [
  "",
  "constructor",
  "__proto__",
  "ipc",
  "cycles",
  "task",
  "a / (",
  "x".repeat(999),
];

it("any header, layout and marks under good checksums are read or refused", async () => {
  const run = steadyRun(4);
  const [first] = await collect(run.entries());
  const original = { header: run.header, layout: first?.type === "frame" && first.frame.layout };
  const bytes = await bytesOf(run);
  const after = (at: number) => at + headBytes + bytes.readUInt32LE(at + 8);
  const start = after(after(preambleBytes));
  const chunk = (type: string, text: string, firstSample = 0) =>
    encodeChunk({ type, firstSample }, Buffer.from(text));
  const recording = ({ header, layout }: typeof original, marks: string) =>
    Buffer.concat([
      bytes.subarray(0, preambleBytes),
      chunk("H", JSON.stringify(header) ?? ""),
      chunk("L", JSON.stringify(layout) ?? ""),
      bytes.subarray(start, after(start)),
      chunk("M", marks, 4),
      encodeEnding({}),
    ]);
  for (const reading of readings.slice(0, 7)) {
    expect(await accepts(recording(original, ""), reading), `${reading}`).toBe(true);
  }

  const odd = fc.constantFrom<unknown>(...oddNumbers, ...oddTexts, true, null, [], [0], [1, 1]);
  const edit = fc.tuple(
    fc.noBias(fc.nat()),
    fc.option(fc.constantFrom(...optional), { freq: 2 }),
    odd,
  );
  const property = fc.asyncProperty(
    fc.array(edit, { minLength: 1, maxLength: 2 }),
    edited("begin a\nbegin b\nend a\n"),
    fc.constantFrom(...readings, ["report", file, "--per", "region"]),
    async (edits, marks, reading) => {
      const copy = structuredClone(original);
      for (const [pick, added, value] of edits) {
        const all = slots(copy);
        const [holder, key] = all[pick % all.length]!;
        holder[added ?? key] = structuredClone(value);
      }
      await accepts(recording(copy, marks), reading);
    },
  );
  await fc.assert(property, { numRuns: 3 * runs.numRuns });
});
