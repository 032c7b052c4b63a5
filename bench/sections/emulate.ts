import { spawnSync } from "node:child_process";
import { median } from "../rounds.js";
import { figure, type Row } from "../row.js";
import type { Workshop } from "../workshop.js";

const tolerance = 0.1;

/** How long a real command finds itself held, against the delay modelled on a simulated machine. */
export async function emulate(workshop: Workshop): Promise<Row[]> {
  const stopwatch = workshop.build("stopwatch.c");
  const [node, ...pmukit] = workshop.pmukit;
  const emulating = [
    ...pmukit,
    "emulate",
    "--simulate",
    "demo",
    "--memory-latency",
    "600ns",
    "--json",
  ];
  return [1, 2].map((threads) => {
    const rounds = Array.from({ length: workshop.rounds(3) }, () => {
      const run = spawnSync(node, [...emulating, "--", stopwatch, `${threads}`], {
        encoding: "utf8",
      });
      return { held: Number(run.stdout), modelled: JSON.parse(run.stderr).delaySeconds as number };
    });
    const ratio = median(rounds.map(({ held, modelled }) => held / modelled));
    return {
      measure: `Held by emulate, ${threads === 1 ? "one thread" : "two threads"}`,
      pmukit: `${figure(median(rounds.map(({ held }) => held)))} s`,
      peer: `the model: ${figure(median(rounds.map(({ modelled }) => modelled)))} s`,
      result: `${ratio.toFixed(2)} x`,
      target: { text: `within ${tolerance * 100}%`, met: Math.abs(ratio - 1) <= tolerance },
    };
  });
}
