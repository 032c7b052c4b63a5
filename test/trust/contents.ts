import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Frame } from "../../src/model/frame.js";
import { openRecordingFile } from "../../src/recording/open-file.js";
import { scratch } from "../support/scratch.js";

/** All that a frame says: a block that was not read has only its state. */
export function meaning({ layout, sample, tick, timeNs, words }: Frame) {
  let at = 0;
  const blocks = layout.blocks.map(({ id, counters }) => {
    const own = words.subarray(at, at + 4 + counters.length);
    at += own.length;
    return `${id}:${own[0]! < 4n ? own : own[0]}`;
  });
  return `${sample} ${tick} ${timeNs} ${blocks.join(" ")}`;
}

const path = join(scratch(), "some.pmk");

/** What pmukit finds in these bytes. */
export async function contentsOf(bytes: Uint8Array) {
  // Some file systems wait for the disk when a file is overwritten.
  rmSync(path, { force: true });
  writeFileSync(path, bytes);
  const run = await openRecordingFile(path);
  const found = {
    header: JSON.stringify(run.header),
    frames: new Map<number, string>(),
    marks: [] as string[],
    damagedBytes: 0,
    complete: false,
  };
  let last = -1;
  for await (const entry of run.entries()) {
    if (entry.type === "frame") {
      if (entry.frame.sample <= last) throw new Error(`Sample ${entry.frame.sample} came late`);
      last = entry.frame.sample;
      found.frames.set(last, meaning(entry.frame));
    } else if (entry.type === "mark") found.marks.push(entry.line);
    else if (entry.type === "damage") found.damagedBytes += entry.bytes;
    else found.complete = true;
  }
  return found;
}

/** The chunks of a sound file, found without pmukit's code. */
export function chunksOf(file: Buffer) {
  const chunks = [];
  for (let start = 12; start < file.length; ) {
    const end = start + 36 + file.readUInt32LE(start + 8);
    chunks.push({
      start,
      end,
      type: file.toString("latin1", start + 4, start + 5),
      deflated: (file[start + 5]! & 1) !== 0,
      key: (file[start + 5]! & 2) !== 0,
      layoutNumber: file.readUInt16LE(start + 6),
      firstSample: file.readUInt32LE(start + 16),
    });
    start = end;
  }
  return chunks;
}
