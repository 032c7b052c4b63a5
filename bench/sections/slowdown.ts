import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";
import { onlineCpus } from "../event-mix.js";
import { median, runRounds } from "../rounds.js";
import { type Row, ratioRow } from "../row.js";
import { samplers } from "../samplers.js";
import type { Command, Workshop } from "../workshop.js";

const [intervalMs, fromMs, windowMs] = [10, 305, 2000];

interface Disturbance {
  /** Summed over the CPUs. */
  readonly lostUs: number;
  readonly samples: number;
}

const lostUsOf = ([file, ...args]: Command): number =>
  Number(execFileSync(file, args, { encoding: "utf8", stdio: "pipe" })) / 1000;

async function under(tool: "pmukit" | "perf", busy: Command, shop: Workshop): Promise<Disturbance> {
  const output = shop.newFile(".samples");
  const seconds = (fromMs + windowMs) / 1000;
  const job = { output, intervalMs, seconds, workload: busy };
  const lostUs = lostUsOf(samplers[tool].command(job, shop));
  const samples = (await samplers[tool].samples(output)).filter(
    ({ timeNs }) => timeNs >= fromMs * 1e6 && timeNs < seconds * 1e9,
  );
  rmSync(output);
  return { lostUs, samples: samples.length };
}

/** The time that sampling takes from a workload on every CPU, beyond what it loses when alone. */
export async function slowdown(shop: Workshop): Promise<Row[]> {
  const busy: Command = [shop.build("busy.c"), ...[fromMs, windowMs, ...onlineCpus].map(String)];
  const rounds = await runRounds(shop.rounds(7), ["pmukit", "perf", "alone"], (tool) =>
    tool === "alone" ? { lostUs: lostUsOf(busy), samples: 0 } : under(tool, busy, shop),
  );
  const aloneUs = median(rounds.map(({ alone }) => alone.lostUs));
  const perSample = ({ lostUs, samples }: Disturbance): number => (lostUs - aloneUs) / samples;
  const percent = (us: number): string => `${(us / 10 / windowMs / onlineCpus.length).toFixed(1)}%`;
  const summary = (tool: "pmukit" | "perf"): string => {
    const lostUs = median(rounds.map((round) => round[tool].lostUs)) - aloneUs;
    return `${percent(lostUs)} for ${median(rounds.map((round) => round[tool].samples))} samples`;
  };
  return [
    ratioRow({
      measure: `Time taken from a busy workload, for each sample at ${intervalMs} ms`,
      unit: "us",
      peer: "perf",
      pairs: rounds.map(({ pmukit, perf }) => [perSample(pmukit), perSample(perf)]),
      atMost: 1 / 3,
    }),
    {
      measure: `Its slowdown over ${windowMs / 1000} s`,
      pmukit: summary("pmukit"),
      peer: `perf: ${summary("perf")}`,
      result: `alone it loses ${percent(aloneUs)}`,
    },
  ];
}
