import type { Ending, Layout, RunHeader } from "../model/run.js";
import { type ChunkLabel, encodeChunk, formatVersion, magic, preambleBytes } from "./chunk.js";

const jsonChunk = (label: ChunkLabel, content: unknown): Uint8Array =>
  encodeChunk(label, Buffer.from(JSON.stringify(content)));

/** The preamble and the header. */
export function encodeHeader(header: RunHeader): Uint8Array {
  const preamble = Buffer.alloc(preambleBytes);
  preamble.set(magic);
  preamble.writeUInt32LE(formatVersion, magic.length);
  return Buffer.concat([preamble, jsonChunk({ type: "H" }, header)]);
}

export function encodeLayout(layout: Layout, layoutNumber: number): Uint8Array {
  return jsonChunk({ type: "L", layoutNumber }, layout);
}

/** All that comes before the first samples: the preamble, the header and layout 0. */
export function encodeOpening(header: RunHeader, layout: Layout): Uint8Array {
  return Buffer.concat([encodeHeader(header), encodeLayout(layout, 0)]);
}

export function encodeEnding(ending: Ending): Uint8Array {
  return jsonChunk({ type: "E" }, ending);
}
