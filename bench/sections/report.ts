import { spawnSync } from "node:child_process";
import { statSync } from "node:fs";
import { counterCount } from "../event-mix.js";
import { runRounds } from "../rounds.js";
import { type Row, ratioRow } from "../row.js";
import { samplers, samplingArguments } from "../samplers.js";
import { cpuMsOf } from "../watch.js";
import type { Command, Workshop } from "../workshop.js";

/** A recording, and the command that reads it back. */
interface Recorded {
  readonly file: string;
  readonly samples: number;
  readonly report: Command;
}

const job = { intervalMs: 10, seconds: 5 };

async function recordWithPmukit(workshop: Workshop): Promise<Recorded> {
  const file = workshop.newFile(".pmk");
  cpuMsOf(samplers.pmukit.command({ ...job, output: file }, workshop), workshop);
  const samples = (await samplers.pmukit.samples(file)).length;
  return { file, samples, report: [...workshop.pmukit, "report", file] };
}

function recordWithPerf(workshop: Workshop): Recorded {
  const file = workshop.newFile(".data");
  const args = ["stat", "record", "-x,", ...samplingArguments({ ...job, output: file })];
  const { status, stderr } = spawnSync("perf", args, { encoding: "utf8", maxBuffer: 1 << 30 });
  if (status !== 0) throw new Error(`perf stat record failed: ${stderr.slice(-2000)}`);
  const samples = new Set(stderr.match(/^\s*\d+\.\d+(?=,)/gm)).size;
  return { file, samples, report: ["perf", "stat", "report", "-i", file] };
}

/**
 * Each tool reads back its own recording, start-up included. perf delivers fewer samples, so figures
 * are per sample. perf prints every interval, whereas pmukit prints totals and findings.
 */
export async function report(workshop: Workshop): Promise<Row[]> {
  const recorded = { pmukit: await recordWithPmukit(workshop), perf: recordWithPerf(workshop) };
  const rounds = await runRounds(
    workshop.rounds(3),
    ["pmukit", "perf"],
    (tool) => (cpuMsOf(recorded[tool].report, workshop) * 1000) / recorded[tool].samples,
  );
  const bytesPerValue = ({ file, samples }: Recorded): number =>
    statSync(file).size / samples / counterCount;
  return [
    ratioRow({
      measure: `CPU a sample to \`report\` ${job.seconds} s at ${job.intervalMs} ms`,
      unit: "us",
      peer: "perf stat report",
      pairs: rounds.map(({ pmukit, perf }) => [pmukit, perf]),
    }),
    ratioRow({
      measure: "Size of a recorded value",
      unit: "bytes",
      peer: "perf stat record",
      pairs: [[bytesPerValue(recorded.pmukit), bytesPerValue(recorded.perf)]],
    }),
  ];
}
