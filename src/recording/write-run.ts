import type { Ending, Run } from "../model/run.js";
import { encodeEnding, encodeHeader, encodeLayout } from "./encode.js";
import { SampleEncoder } from "./sample-encoder.js";

/** Any run as the bytes of a recording, piece by piece. A run that was cut off stays so. */
export async function* encodeRun(run: Run): AsyncIterable<Uint8Array> {
  yield encodeHeader(run.header);
  let encoder: SampleEncoder | undefined;
  let layouts = 0;
  let ending: Ending | undefined;
  for await (const entry of run.entries()) {
    if (entry.type === "end") ending = entry.ending;
    if (entry.type !== "frame") continue;
    const { layout } = entry.frame;
    if (encoder?.layout !== layout) {
      yield* present(encoder?.flush());
      yield encodeLayout(layout, layouts);
      encoder = new SampleEncoder(layout, layouts++);
    }
    const finished = encoder.add(entry.frame);
    if (finished) yield finished;
  }
  yield* present(encoder?.flush());
  if (ending) yield encodeEnding(ending);
}

const present = (chunk: Uint8Array | undefined): Uint8Array[] => (chunk ? [chunk] : []);
