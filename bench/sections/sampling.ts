import { rmSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { eventMix, groupsPerCpu, onlineCpus } from "../event-mix.js";
import { median, runRounds } from "../rounds.js";
import { figure, type Row, ratioRow } from "../row.js";
import { type Sample, samplers } from "../samplers.js";
import { checkCounters, watch } from "../watch.js";
import type { Workshop } from "../workshop.js";

type Tool = keyof typeof samplers;

export interface SamplingCase {
  readonly intervalMs: number;
  readonly rounds: number;
  /** The most CPU that pmukit may use, as a multiple of each peer's. */
  readonly atMost?: { readonly perf?: number; readonly C?: number };
  /** Delivery and drift have targets too. */
  readonly punctual?: boolean;
}

interface Steady {
  readonly cpuUsPerSample: number;
  /** Samples taken, as a share of those asked for. */
  readonly delivered: number;
  /** How much later, against its deadline, a sample is at the window's end than at its start. */
  readonly driftUs: number;
}

/** Whole seconds, so that work done once a second is in it a whole number of times. */
const windowMs = 2000;
const leastDelivered = 0.99;
/** Waking up varies by about this much without any drift. */
const driftNoiseUs = 100;

const countersIn = (groups: number): number => groups * eventMix.length * onlineCpus.length;

const percent = (share: number): string => `${(share * 100).toFixed(1)}%`;

/** One run of one tool, measured over a window that leaves out its start and its end. */
async function steadyState(
  tool: Tool,
  intervalMs: number,
  workshop: Workshop,
  groups = groupsPerCpu,
): Promise<Steady> {
  // The window opens halfway between two samples, so that neither end cuts one in two.
  const fromMs = (Math.ceil(300 / intervalMs) + 0.5) * intervalMs;
  const output = workshop.newFile(".samples");
  const job = { output, intervalMs, groups, seconds: (fromMs + windowMs + 200) / 1000 };
  const cpuShare = await watch(samplers[tool].command(job, workshop), async (pid) => {
    const opening = sleep(fromMs);
    checkCounters(pid, countersIn(groups));
    await opening;
    const [cpuNs, timeMs] = [workshop.probe.processCpuNs(pid), performance.now()];
    await sleep(windowMs);
    return (workshop.probe.processCpuNs(pid) - cpuNs) / 1e6 / (performance.now() - timeMs);
  });
  const samples = (await samplers[tool].samples(output)).filter(
    ({ timeNs }) => timeNs >= fromMs * 1e6 && timeNs < (fromMs + windowMs) * 1e6,
  );
  rmSync(output);
  return {
    cpuUsPerSample: (cpuShare * windowMs * 1000) / samples.length,
    delivered: (samples.length * intervalMs) / windowMs,
    driftUs: driftUs(samples, intervalMs),
  };
}

function driftUs(samples: readonly Sample[], intervalMs: number): number {
  const latenessUs = samples.map(({ tick, timeNs }) => timeNs / 1000 - tick * intervalMs * 1000);
  const tenth = Math.ceil(samples.length / 10);
  return median(latenessUs.slice(-tenth)) - median(latenessUs.slice(0, tenth));
}

/** `pmukit record` against grouped `perf stat -I` and the minimal C sampler. */
export async function sampling(which: SamplingCase, workshop: Workshop): Promise<Row[]> {
  const { intervalMs, atMost, punctual } = which;
  const rounds = await runRounds(workshop.rounds(which.rounds), ["pmukit", "perf", "C"], (tool) =>
    steadyState(tool, intervalMs, workshop),
  );
  const at = `at ${intervalMs.toLocaleString("en-US")} ms`;
  const rows = (["perf", "C"] as const).map((peer) =>
    ratioRow({
      measure: `CPU a sample ${at}`,
      unit: "us",
      peer,
      pairs: rounds.map((round) => [round.pmukit.cpuUsPerSample, round[peer].cpuUsPerSample]),
      atMost: atMost?.[peer],
    }),
  );
  if (!punctual) return rows;

  const typical = (tool: Tool, field: keyof Steady): number =>
    median(rounds.map((round) => round[tool][field]));
  const columns = (field: keyof Steady, show: (value: number) => string): Omit<Row, "measure"> => ({
    pmukit: show(typical("pmukit", field)),
    peer: `perf: ${show(typical("perf", field))}; C: ${show(typical("C", field))}`,
    result: "",
  });
  return [
    ...rows,
    {
      measure: `Samples delivered ${at}`,
      ...columns("delivered", percent),
      target: {
        text: `at least ${leastDelivered * 100}% when idle`,
        met: typical("pmukit", "delivered") >= leastDelivered,
      },
    },
    {
      measure: `Drift over ${windowMs / 1000} s ${at}`,
      ...columns("driftUs", (us) => `${figure(us)} us`),
      target: {
        text: `none (within ${driftNoiseUs} us)`,
        met: Math.abs(typical("pmukit", "driftUs")) <= driftNoiseUs,
      },
    },
  ];
}

/** One group a CPU every 100 us. perf takes no part: its `-I` is in whole milliseconds. */
export async function fastSampling(workshop: Workshop): Promise<Row[]> {
  const least = 0.97;
  const rounds = await runRounds(workshop.rounds(5), ["pmukit", "C"], (tool) =>
    steadyState(tool, 0.1, workshop, 1),
  );
  const shares = rounds.map(({ pmukit }) => pmukit.delivered);
  return [
    {
      measure: `Samples of ${countersIn(1)} counters delivered at 100 us`,
      pmukit: percent(median(shares)),
      peer: `C: ${percent(median(rounds.map(({ C }) => C.delivered)))}`,
      result: `${percent(Math.min(...shares))} to ${percent(Math.max(...shares))}`,
      target: { text: `at least ${least * 100}% when idle`, met: median(shares) >= least },
    },
  ];
}
