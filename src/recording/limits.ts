import { badInput } from "../errors/pmu-error.js";
import type { Layout, RunHeader } from "../model/run.js";
import { jsonExcess } from "./json-size.js";

/** What a reader accepts in one JSON chunk, and in one layout. */
export const mostJsonBytes = 16 * 2 ** 20;
export const mostSeries = 250_000;

/** Up to this many series are well within the limits, so their JSON need not be measured. */
const fewSeries = 50_000;

export const seriesIn = ({ blocks }: Layout): number =>
  blocks.reduce((sum, { counters }) => sum + counters.length, 0);

function fitsAChunk(content: RunHeader | Layout): boolean {
  const json = JSON.stringify(content);
  return Buffer.byteLength(json) <= mostJsonBytes && jsonExcess(json) === undefined;
}

/** Nobody should learn after a long run that its file is too large to open. */
export function requireReadable(header: RunHeader, layout: Layout): void {
  const series = seriesIn(layout);
  const withHoles = series + layout.holes.length;
  if (withHoles <= fewSeries) return;
  if (series <= mostSeries && fitsAChunk(header) && fitsAChunk(layout)) return;
  throw badInput(
    `Cannot record ${withHoles} series: the file would be past the limits for reading one.`,
    "Count fewer events or CPUs, or divide the CPUs between several recordings with -C.",
  );
}
