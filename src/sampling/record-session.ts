import { badInput } from "../errors/pmu-error.js";
import { closeFile, writeFully } from "../host/output-file.js";
import type { Layout, RunHeader } from "../model/run.js";
import { encodeEnding, encodeOpening } from "../recording/encode.js";
import type { Session } from "./session.js";
import { startSampling } from "./start-sampling.js";

/** Up to this many series are well within a reader's limits, so its code need not be loaded. */
const fewSeries = 50_000;

function seriesIn({ blocks, holes }: Layout): number {
  return blocks.reduce((sum, { counters }) => sum + counters.length, holes.length);
}

/** Nobody should learn after a long run that its file is too large to open. */
async function checkReadable(header: RunHeader, layout: Layout): Promise<void> {
  const { JsonChunks } = await import("../recording/schema.js");
  const reader = new JsonChunks("the recording");
  try {
    reader.header(Buffer.from(JSON.stringify(header)));
    reader.layout(Buffer.from(JSON.stringify(layout)), header);
  } catch {
    throw badInput(
      `Cannot record ${seriesIn(layout)} series: the file would be past the limits for reading one.`,
      "Count fewer events or CPUs, or divide the CPUs between several recordings with -C.",
    );
  }
}

/**
 * Samples a session into an open file, and closes that. The sampler writes to it directly, so no
 * JavaScript runs until the end. `onStart` is called once the first sample has been taken.
 */
export async function recordSession(
  session: Session,
  file: { readonly fd: number; readonly path: string },
  onStart?: (stop: () => void) => void,
  header: RunHeader = session.header,
): Promise<void> {
  const { open, timeline, schedule } = session;
  try {
    if (seriesIn(open.layout) > fewSeries) await checkReadable(header, open.layout);
    writeFully(file.fd, file.path, encodeOpening(header, open.layout));
    const sampling = startSampling(open, timeline, schedule, file);
    const running = session.run(sampling);
    onStart?.(() => sampling.stop());
    await running;
    writeFully(file.fd, file.path, encodeEnding({ exitStatus: await session.exitStatus() }));
  } finally {
    closeFile(file.fd, file.path);
  }
}
