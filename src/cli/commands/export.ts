import { extname } from "node:path";
import { dropUnusedSeries, renumber } from "../../analysis/excerpt.js";
import { Condition, intervals, totals } from "../../analysis/read-run.js";
import { requireValues } from "../../analysis/strict.js";
import { clip } from "../../analysis/window.js";
import { checkWindow } from "../../api/recording-part.js";
import { didYouMean } from "../../errors/nearest.js";
import { badInput } from "../../errors/pmu-error.js";
import type { Run, RunEntry, RunHeader } from "../../model/run.js";
import { type FormatName, openFormat } from "../../output/format.js";
import type { RunWriter } from "../../output/run-writer.js";
import { encodeRun } from "../../recording/write-run.js";
import type { Command } from "../command.js";
import type { FlagValues } from "../flags.js";
import {
  type Input,
  inputFlags,
  namesMany,
  openInput,
  openOutput,
  reviewInput,
} from "../input-file.js";
import { levelOption } from "../options.js";
import { type Sink, stdout, warn } from "../sink.js";

type Exporter = (input: Input, flags: FlagValues) => AsyncIterable<string | Uint8Array>;

const rowsAs = (name: FormatName): Exporter =>
  async function* ({ run, window, condition }, flags) {
    const format = await openFormat(name, run.header, { colour: false });
    let text = format.opening();
    for await (const interval of intervals(run, { per: levelOption(flags), window, condition })) {
      text += await format.interval(interval);
      if (text.length < 65_536) continue;
      yield text;
      text = "";
    }
    yield text;
  };

/** The chosen series and samples as a run of their own, for formats that hold raw readings. */
function excerpt({ run, window, condition }: Input, flags: FlagValues): Run {
  const chosen = flags.event || flags.metric ? dropUnusedSeries(run) : run;
  const part = window ? renumber(clip(chosen, window)) : chosen;
  async function* entries(): AsyncIterable<RunEntry> {
    for await (const entry of part.entries()) {
      condition.note(entry);
      yield entry;
    }
  }
  return { header: part.header, entries };
}

const readingsBy = (load: () => Promise<new (header: RunHeader) => RunWriter>): Exporter =>
  async function* (input, flags) {
    const run = excerpt(input, flags);
    const writer = new (await load())(run.header);
    yield* (await import("../../output/run-writer.js")).writeRun(run, writer);
    for (const sentence of writer.caveats.sentences()) warn(sentence);
  };

async function* asParquet(
  { run, window, condition }: Input,
  flags: FlagValues,
): ReturnType<Exporter> {
  const { encodeParquet } = await import("../../output/parquet.js");
  yield* encodeParquet(run, { per: levelOption(flags), window, condition });
}

const exporters = new Map<string, Exporter>([
  ["csv", rowsAs("csv")],
  ["jsonl", rowsAs("json")],
  ["parquet", asParquet],
  ["pmk", (input, flags) => encodeRun(excerpt(input, flags))],
  ["lua", readingsBy(async () => (await import("../../output/lua-writer.js")).LuaWriter)],
  ["tacc", readingsBy(async () => (await import("../../output/tacc-writer.js")).TaccWriter)],
]);

export const formatNames = (): string[] => [...exporters.keys()];

function chooseExporter(flags: FlagValues): [name: string, Exporter] {
  const names = formatNames();
  const choices = `Give --format ${names.join(", ")}.`;
  const asked = [flags.format?.toLowerCase(), flags.csv && "csv", flags.json && "jsonl"];
  const [given, other] = new Set(asked.filter((name) => name !== undefined));
  if (other) throw badInput(`Both ${given} and ${other} were asked for.`, "Choose one format.");
  const name =
    given ??
    extname(flags.output ?? "")
      .slice(1)
      .toLowerCase();
  const exporter = exporters.get(name);
  if (!exporter && given === undefined) throw badInput("export needs a format.", choices);
  if (!exporter) throw badInput(`There is no format "${name}".`, didYouMean(name, names, choices));
  if (["pmk", "lua", "tacc"].includes(name) && flags.per !== undefined) {
    throw badInput(
      `--per does not apply to the format ${name}.`,
      "It keeps every place; drop --per.",
    );
  }
  if (["pmk", "parquet"].includes(name) && (flags.output ?? "-") === "-" && stdout.terminal) {
    throw badInput(`A ${name} file is not text, so it is not sent to a terminal.`, "Add -o FILE.");
  }
  return [name, exporter];
}

/** Counts a run's samples, up to the two that counting takes. */
async function firstSamples(run: Run): Promise<number> {
  let samples = 0;
  for await (const entry of run.entries()) if (entry.type === "frame" && ++samples === 2) break;
  return samples;
}

/** Finds what is wrong with the request before the output is made, or an old one replaced. */
async function check({ path, run, window }: Input, flags: FlagValues): Promise<void> {
  if (window) checkWindow(path, window, await firstSamples(clip(run, window)));
  const per = levelOption(flags);
  if (flags.strict) requireValues((await totals(run, { per, window })).values, true);
  if (!per) return;
  const condition = new Condition();
  for await (const _ of intervals(run, { per, window, condition })) return;
  if (per === "region") condition.marks.requireRegions();
}

export const command: Command = {
  operands: "FILE...",
  about:
    "csv, jsonl and parquet have the values of every interval. pmk is a smaller copy of the recording,\n" +
    "or of part of it. lua and tacc are the files of perf_counters and TACC Stats. Without --format,\n" +
    "the ending of the name after -o decides. FILE may be another tool's, as for report.",
  flags: ["format", ...inputFlags, "json", "csv", "output", "overwrite", "strict"],
  examples: [
    ["pmukit export run.pmk --format csv --per cpu -o run.csv", "Every interval of every CPU"],
    ["pmukit export run.pmk --format jsonl -m ipc", "One metric, as a line of JSON an interval"],
    ["pmukit export run.pmk --per channel -o run.parquet", "For DuckDB, Spark or pandas"],
    ["pmukit export run/ --format parquet -o data", "A job's files, as a data set by host"],
    ["pmukit export run.pmk --from 1m --to 2m -o minute.pmk", "Cut out one minute"],
  ],

  async run(invocation) {
    const { flags } = invocation;
    const [name, exporter] = chooseExporter(flags);
    if (namesMany(invocation))
      return (await import("../many/export-many.js")).exportMany(invocation, name);
    const input = await openInput("export", invocation);
    await check(input, flags);
    // A format may yet refuse the run, so an old file is replaced only once there is output.
    let sink: Sink | undefined;
    for await (const piece of exporter(input, flags)) {
      sink ??= openOutput(invocation);
      sink.write(piece);
    }
    (sink ?? openOutput(invocation)).close();
    reviewInput(input);
    return 0;
  },
};
