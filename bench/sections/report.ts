import { statSync } from "node:fs";
import { counterCount, eventList, groupsPerCpu } from "../event-mix.js";
import { median, runRounds } from "../rounds.js";
import { figure, type Row, ratioRow } from "../row.js";
import { samplers } from "../samplers.js";
import { cpuMsOf } from "../watch.js";
import type { Workshop } from "../workshop.js";

const intervalMs = 10;
const leastRatio = 50;

/** Each tool's own recording of the same number of intervals. */
interface Recordings {
  readonly pmukit: string;
  readonly perf: string;
  readonly samples: number;
}

async function record(seconds: number, workshop: Workshop): Promise<Recordings> {
  const [pmukit, perf] = [workshop.newFile(".pmk"), workshop.newFile(".data")];
  cpuMsOf(samplers.pmukit.command({ intervalMs, seconds, output: pmukit }, workshop), workshop);
  const samples = (await samplers.pmukit.samples(pmukit)).length;
  // perf falls behind, so it is told how many to take and not for how long.
  const pace = ["-I", `${intervalMs}`, "--interval-count", `${samples}`];
  const events = ["-a", "-e", eventList(groupsPerCpu)];
  cpuMsOf(["perf", "stat", "record", "-x,", "-o", perf, ...pace, ...events], workshop);
  return { pmukit, perf, samples };
}

async function speedRow({ pmukit, perf, samples }: Recordings, workshop: Workshop): Promise<Row> {
  const commands = {
    pmukit: [...workshop.pmukit, "report", pmukit],
    perf: ["perf", "stat", "report", "-i", perf],
  } as const;
  // The first run of a kind fills the code cache.
  cpuMsOf(commands.pmukit, workshop);
  const rounds = await runRounds(workshop.rounds(3), ["pmukit", "perf"], (tool) =>
    cpuMsOf(commands[tool], workshop),
  );
  const speedOf = (tool: keyof typeof commands): string => {
    const ms = median(rounds.map((round) => round[tool]));
    return `${figure((samples * counterCount) / ms / 1000)} million (${figure(ms)} ms)`;
  };
  const ratios = rounds.map((round) => round.perf / round.pmukit);
  const range = `${figure(Math.min(...ratios))} to ${figure(Math.max(...ratios))}`;
  return {
    measure: `Values that \`report\` reads in a second of CPU, from ${figure(samples)} samples`,
    pmukit: speedOf("pmukit"),
    peer: `perf stat report: ${speedOf("perf")}`,
    result: `${figure(median(ratios))} x (${range})`,
    target: { text: `at least ${leastRatio} x`, met: median(ratios) >= leastRatio },
  };
}

/**
 * Each tool reads back its own recording, as it does by default, start-up included: perf prints every
 * interval, and pmukit totals and findings. Start-up weighs on a short file, so there are two lengths.
 */
export async function report(workshop: Workshop): Promise<Row[]> {
  const [short, long] = [await record(5, workshop), await record(50, workshop)];
  const bytesPerValue = (file: string): number => statSync(file).size / long.samples / counterCount;
  return [
    await speedRow(short, workshop),
    await speedRow(long, workshop),
    ratioRow({
      measure: "Size of a recorded value",
      unit: "bytes",
      peer: "perf stat record",
      pairs: [[bytesPerValue(long.pmukit), bytesPerValue(long.perf)]],
    }),
  ];
}
