import type { Ending, Run } from "../model/run.js";
import { encodeEnding, headerWithSpare, layoutWithSpare } from "./encode.js";
import { encodeLostMarks, encodeMarks } from "./mark-chunk.js";
import { SampleEncoder } from "./sample-encoder.js";
import { SpareQueue } from "./spare-queue.js";

const marksInOneChunk = 256;

/**
 * Any run as the bytes of a recording, piece by piece. A run that was cut off stays so, and so does
 * one with marks that was damaged: its regions would otherwise pass for sound.
 */
export async function* encodeRun(run: Run): AsyncIterable<Uint8Array> {
  const spares = new SpareQueue();
  yield* spares.pass(headerWithSpare(run.header));
  let encoder: SampleEncoder | undefined;
  let layouts = 0;
  let ending: Ending | undefined;
  let last = { firstSample: 0, baseTimeNs: 0 };
  const marks: string[] = [];
  let [hasMarks, owesDamage] = [false, false];
  function* flushMarks(): Iterable<Uint8Array> {
    yield* spares.pass(encoder?.flush());
    yield* spares.pass(encodeMarks(marks.splice(0), last));
  }
  for await (const entry of run.entries()) {
    if (entry.type === "mark") marks.push(entry.line);
    if (marks.length > (entry.type === "mark" ? marksInOneChunk : 0)) yield* flushMarks();
    hasMarks ||= entry.type === "mark";
    owesDamage ||= entry.type === "damage";
    if (hasMarks && owesDamage) {
      yield* spares.pass(encoder?.flush());
      yield* spares.pass(encodeLostMarks(last));
      owesDamage = false;
    }
    if (entry.type === "end") ending = entry.ending;
    if (entry.type !== "frame") continue;
    const { layout, sample, timeNs } = entry.frame;
    last = { firstSample: sample, baseTimeNs: Math.round(timeNs) };
    if (encoder?.layout !== layout) {
      yield* spares.pass(encoder?.flush());
      yield* spares.pass(layoutWithSpare(layout, layouts, sample));
      encoder = new SampleEncoder(layout, layouts++);
    }
    const finished = encoder.add(entry.frame);
    if (finished) yield* spares.pass(finished);
  }
  if (marks.length > 0) yield* flushMarks();
  yield* spares.pass(encoder?.flush());
  yield* spares.rest();
  if (ending) yield encodeEnding(ending);
}
