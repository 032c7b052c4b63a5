import type { Frame } from "../model/frame.js";
import type { Ending, RunEntry, RunHeader, Window } from "../model/run.js";
import type { Chunk, ChunkFile } from "./chunk-file.js";
import { decodeMarks } from "./mark-chunk.js";
import { SampleDecoder } from "./sample-decoder.js";
import type { JsonChunks } from "./schema.js";
import { MalformedSamples } from "./varint.js";

/**
 * One pass over the chunks that follow a recording's header. Whatever the window, it gives the
 * run's first frame, from which times are counted, a frame on either side of the window, every
 * mark up to there, and the ending.
 */
export class EntryReader {
  /** How much of the file lies before the chunk that is being read. */
  share = 0;
  private readonly file: ChunkFile;
  private readonly json: JsonChunks;
  private readonly header: RunHeader;
  private readonly window: Window;

  private layout: { readonly number: number; readonly decoder: SampleDecoder } | undefined;
  /** The sample that the decoder can go on with. Undefined: it needs a key chunk. */
  private nextSample: number | undefined;
  private lastSample = -1;
  private originNs: number | undefined;
  private pastWindow = false;
  /** Where the stretch that is being lost began. */
  private damagedFrom: number | undefined;
  private ending: Ending | undefined;

  constructor(file: ChunkFile, json: JsonChunks, header: RunHeader, window: Window) {
    this.file = file;
    this.json = json;
    this.header = header;
    this.window = window;
  }

  async *entries(start: number): AsyncIterable<RunEntry> {
    let sought = this.window.fromNs === undefined && this.window.fromSample === undefined;
    for (let offset = start; offset < this.file.size; ) {
      const chunk = await this.file.chunkAt(offset);
      if (chunk === "torn") break;
      if (chunk === "unsound") {
        this.lose(offset);
        offset = await this.file.nextHead(offset);
        continue;
      }
      this.share = offset / this.file.size;
      offset = chunk.end;
      if (this.ending) {
        if ("HLSME".includes(chunk.type)) this.lose(chunk.offset);
      } else if (chunk.type === "M") yield* await this.readMarks(chunk);
      else if (chunk.type === "L") await this.readLayout(chunk);
      else if (chunk.type === "E") yield* await this.readEnding(chunk);
      else if (chunk.type === "S" && !this.pastWindow) {
        for (const entry of this.samples(chunk, await this.file.payload(chunk))) yield entry;
        if (!sought && this.originNs !== undefined) {
          sought = true;
          const { key, marked } = await this.seek(offset);
          if (marked) yield* this.marksBetween(offset, key);
          offset = key;
        }
      }
    }
    yield* this.recover(this.file.size);
    if (this.ending) yield { type: "end", ending: this.ending };
  }

  private lose(offset: number): void {
    this.damagedFrom ??= offset;
    this.nextSample = undefined;
  }

  /** Ends the stretch that is being lost, if there is one. */
  private recover(end: number): RunEntry[] {
    const offset = this.damagedFrom;
    this.damagedFrom = undefined;
    return offset === undefined ? [] : [{ type: "damage", offset, bytes: end - offset }];
  }

  private async readLayout(chunk: Chunk): Promise<void> {
    if (this.pastWindow) return;
    const payload = await this.file.payload(chunk);
    const decoder = payload && new SampleDecoder(this.json.layout(payload, this.header));
    this.layout = decoder && { number: chunk.layoutNumber, decoder };
    this.nextSample = undefined;
    if (!payload) this.lose(chunk.offset);
  }

  /** Samples do not depend on marks, so they go on after damaged ones. */
  private async readMarks(chunk: Chunk): Promise<Iterable<RunEntry>> {
    if (this.pastWindow) return [];
    const payload = await this.file.payload(chunk);
    if (!payload) this.damagedFrom ??= chunk.offset;
    return payload ? decodeMarks(payload) : [];
  }

  /** The marks before a window tell which regions are open at its start. */
  private async *marksBetween(start: number, end: number): AsyncIterable<RunEntry> {
    for (let offset = start; offset < end; ) {
      const chunk = await this.file.chunkAt(offset);
      if (chunk === "torn") return;
      if (chunk !== "unsound" && chunk.type === "M") yield* await this.readMarks(chunk);
      offset = chunk === "unsound" ? await this.file.nextHead(offset) : chunk.end;
    }
  }

  private async readEnding(chunk: Chunk): Promise<RunEntry[]> {
    const payload = await this.file.payload(chunk);
    if (!payload) {
      this.lose(chunk.offset);
      return [];
    }
    this.ending = this.json.ending(payload);
    return this.recover(chunk.offset);
  }

  private *samples(chunk: Chunk, payload: Buffer | undefined): Iterable<RunEntry> {
    const { firstSample } = chunk;
    const inOrder = chunk.key ? firstSample > this.lastSample : firstSample === this.nextSample;
    if (!payload || !inOrder || this.layout?.number !== chunk.layoutNumber) {
      this.lose(chunk.offset);
      return;
    }
    yield* this.recover(chunk.offset);
    try {
      for (const frame of this.layout.decoder.decodePayload(chunk, payload)) {
        this.originNs ??= frame.timeNs;
        this.lastSample = frame.sample;
        this.nextSample = frame.sample + 1;
        yield { type: "frame", frame };
        this.pastWindow = this.isAfterWindow(frame);
        if (this.pastWindow) return;
      }
    } catch (error) {
      if (!(error instanceof MalformedSamples)) throw error;
      this.lose(chunk.offset);
    }
  }

  private isAfterWindow({ sample, timeNs }: Frame): boolean {
    const { toSample = Infinity, toNs = Infinity } = this.window;
    return sample > toSample || timeNs - (this.originNs ?? 0) > toNs;
  }

  private startsBeforeWindow({ firstSample, baseTimeNs }: Chunk): boolean {
    const { fromSample = -Infinity, fromNs = -Infinity } = this.window;
    return firstSample <= fromSample || baseTimeNs - (this.originNs ?? 0) <= fromNs;
  }

  /** Finds the last key chunk before the window by heads alone, and takes up its layout. */
  private async seek(start: number): Promise<{ key: number; marked: boolean }> {
    let marked = false;
    let layout: Chunk | undefined;
    let found: { readonly key: Chunk; readonly layout: Chunk | undefined } | undefined;
    for (let offset = start; offset < this.file.size; ) {
      const chunk = await this.file.chunkAt(offset);
      if (chunk === "unsound") {
        offset = await this.file.nextHead(offset);
        continue;
      }
      if (chunk === "torn" || chunk.type === "E") break;
      if (chunk.type === "S" && !this.startsBeforeWindow(chunk)) break;
      if (chunk.type === "S" && chunk.key) found = { key: chunk, layout };
      if (chunk.type === "L") layout = chunk;
      marked ||= chunk.type === "M";
      offset = chunk.end;
    }
    if (found?.layout) await this.readLayout(found.layout);
    return { key: found?.key.offset ?? start, marked };
  }
}
