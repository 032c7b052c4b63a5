import { blockOffsets, blockWord } from "../model/frame.js";
import type { Layout, Run, RunEntry, RunHeader } from "../model/run.js";

/** The counters that a header's events and metrics need. */
function countersInUse({ counters, events, metrics }: RunHeader): Set<number> {
  const named = [
    ...events.flatMap((event) => event.counters),
    ...metrics.flatMap((metric) => Object.values(metric.inputs).flat()),
  ];
  return new Set([
    ...named,
    ...named.flatMap((index) => counters[index]?.partners ?? []),
    ...named.flatMap((index) => counters[index]?.movesWith ?? []),
  ]);
}

/** A layout with fewer series, and for each of its words the word that it comes from. */
function narrow(layout: Layout, keep: Set<number>): { layout: Layout; sources: number[] } {
  const offsets = blockOffsets(layout);
  const sources: number[] = [];
  const blocks = layout.blocks.flatMap((block, index) => {
    const counters = block.counters.filter((counter) => keep.has(counter));
    if (counters.length === 0) return [];
    const start = offsets[index] as number;
    for (let word = 0; word < blockWord.head; word++) sources.push(start + word);
    block.counters.forEach((counter, at) => {
      if (keep.has(counter)) sources.push(start + blockWord.head + at);
    });
    return [{ ...block, counters }];
  });
  const holes = layout.holes.filter(({ counter }) => keep.has(counter));
  return { layout: { blocks, holes }, sources };
}

/** The run without the series that its header does not show. */
export function dropUnusedSeries(run: Run): Run {
  const keep = countersInUse(run.header);
  const unrecorded = { reason: "not-counted", detail: "it was left out of this file" } as const;
  const counters = run.header.counters.map((counter, index) =>
    keep.has(index) ? counter : { ...counter, absent: counter.absent ?? unrecorded },
  );
  return {
    header: { ...run.header, counters },
    async *entries(hint): AsyncIterable<RunEntry> {
      let known: (ReturnType<typeof narrow> & { from: Layout }) | undefined;
      for await (const entry of run.entries(hint)) {
        if (entry.type !== "frame") {
          yield entry;
          continue;
        }
        const { frame } = entry;
        if (known?.from !== frame.layout)
          known = { from: frame.layout, ...narrow(frame.layout, keep) };
        const words = BigUint64Array.from(known.sources, (word) => frame.words[word] as bigint);
        yield { type: "frame", frame: { ...frame, layout: known.layout, words } };
      }
    },
  };
}

/** The run with its first sample as number 0, as a file of its own must have it. */
export function renumber(run: Run): Run {
  return {
    header: run.header,
    async *entries(): AsyncIterable<RunEntry> {
      let first: number | undefined;
      for await (const entry of run.entries()) {
        if (entry.type === "frame") {
          first ??= entry.frame.sample;
          yield { type: "frame", frame: { ...entry.frame, sample: entry.frame.sample - first } };
        } else yield entry;
      }
    },
  };
}
