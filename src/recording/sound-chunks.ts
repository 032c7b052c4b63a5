import type { Chunk, ChunkFile } from "./chunk-file.js";

/** Every chunk with a sound head from `offset` on, past any damage. Payloads are not looked at. */
export async function* soundChunks(file: ChunkFile, offset: number): AsyncGenerator<Chunk, void> {
  while (offset < file.size) {
    const chunk = await file.chunkAt(offset);
    if (typeof chunk === "string") offset = await file.nextHead(offset);
    else {
      offset = chunk.end;
      yield chunk;
    }
  }
}
