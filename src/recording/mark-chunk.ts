import type { RunEntry } from "../model/run.js";
import { type ChunkLabel, decodeHead, encodeChunk, frameChunk, headBytes } from "./chunk.js";

/** The one that marks belong to. */
type Sample = Pick<ChunkLabel, "firstSample" | "baseTimeNs">;

/** The marks in the payload of an `M` chunk. Blank lines say nothing. */
export function* decodeMarks(payload: Buffer): Iterable<RunEntry> {
  for (const [line] of payload.toString().matchAll(/\S[^\n]*/g)) {
    yield { type: "mark", line: line.trimEnd() };
  }
}

/** The marks in a whole chunk that comes straight from the sampler; undefined if it has samples. */
export function marksInChunk(chunk: Uint8Array): Iterable<RunEntry> | undefined {
  const bytes = Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length);
  return decodeHead(bytes).type === "M" ? decodeMarks(bytes.subarray(headBytes)) : undefined;
}

export function encodeMarks(lines: readonly string[], sample: Sample): Uint8Array {
  return encodeChunk({ type: "M", ...sample }, Buffer.from(`${lines.join("\n")}\n`));
}

/** An `M` chunk that fails its checksum, which is how every reader learns that marks may be lost. */
export function encodeLostMarks(sample: Sample): Uint8Array {
  const chunk = frameChunk({ type: "M", ...sample }, Buffer.from("\n"));
  return chunk.fill(0, headBytes);
}
