import { eventMix } from "../event-mix.js";
import { runRounds } from "../rounds.js";
import { type Row, ratioRow } from "../row.js";
import { checkCounters } from "../watch.js";
import type { Workshop } from "../workshop.js";

const readsPerRound = 5000;
const warmUpRounds = 10;

/** One read of a 4-event monitor against the same `read` call in C, on the same thread. */
export async function read({ probe, rounds }: Workshop): Promise<Row[]> {
  // The built library, as users get it, with the types of its source.
  const built = new URL("../../dist/lib/index.js", import.meta.url).href;
  const { openMonitor }: typeof import("../../src/api/index.js") = await import(built);
  const events = eventMix.slice(0, 4);
  using monitor = await openMonitor({ events: [`{${events.join()}}`], scope: "thread" });
  checkCounters(process.pid, events.length);
  const reading = monitor.read();
  const loops = {
    pmukit(times: number): void {
      for (let left = times; left > 0; left--) monitor.read(reading);
    },
    C: probe.readGroup,
  };
  const results = await runRounds(warmUpRounds + rounds(40), ["pmukit", "C"], (name) => {
    const before = probe.threadCpuNs();
    loops[name](readsPerRound);
    return (probe.threadCpuNs() - before) / readsPerRound;
  });
  return [
    ratioRow({
      measure: "`read(reading)` of 4 events",
      unit: "ns",
      peer: "C",
      pairs: results.slice(warmUpRounds).map(({ pmukit, C }) => [pmukit, C]),
      atMost: 1.2,
    }),
  ];
}
