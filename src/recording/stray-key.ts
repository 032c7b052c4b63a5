import type { Chunk, ChunkFile } from "./chunk-file.js";
import { soundChunks } from "./sound-chunks.js";

const keysAsked = 16;

/**
 * Whether a key chunk that skips samples has strayed from later in the file. Samples never go back,
 * so taking it would cost all that it jumps over. It is a stray if that is more than it brings.
 */
export async function isStrayKey(
  file: ChunkFile,
  key: Chunk,
  lastSample: number,
): Promise<boolean> {
  let [brought, jumped, asked] = [1, 0, 0];
  for await (const chunk of soundChunks(file, key.end)) {
    if (chunk.type === "E") break;
    if (chunk.type !== "S" || !chunk.key) continue;
    if (chunk.firstSample > lastSample && chunk.firstSample < key.firstSample) jumped++;
    else if (jumped === 0) brought++;
    if (++asked === keysAsked) break;
  }
  return jumped > brought;
}
