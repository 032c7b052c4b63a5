import { PmuError } from "../errors/pmu-error.js";
import type { Run, RunEntry, RunHeader, Window } from "../model/run.js";
import { formatVersion, magic, preambleBytes } from "./chunk.js";
import { ChunkFile } from "./chunk-file.js";
import { EntryReader } from "./entry-reader.js";
import type { JsonChunks } from "./schema.js";

function refusal(file: ChunkFile, problem: string, remedy: string): PmuError {
  return new PmuError("bad-file", { message: `Cannot read ${file.path}: ${problem}.`, remedy });
}

const cutShort = (file: ChunkFile): PmuError =>
  refusal(file, "it is cut off before its header ends", "Copy it again, or record again.");

async function checkPreamble(file: ChunkFile): Promise<void> {
  const bytes = await file.read(0, preambleBytes);
  const remedy = "Name a file made by `pmukit record`.";
  if (bytes.length === 0) throw refusal(file, "it is empty", remedy);
  if (magic.some((byte, at) => at < bytes.length && bytes[at] !== byte)) {
    throw refusal(file, "it is not a pmukit recording", remedy);
  }
  if (bytes.length < preambleBytes) throw cutShort(file);
  const version = bytes.readUInt32LE(magic.length);
  if (version !== formatVersion) {
    const problem = `it has format version ${version}, and this pmukit reads version ${formatVersion}`;
    throw refusal(file, problem, "Read it with a newer pmukit.");
  }
}

async function readHeader(file: ChunkFile, json: JsonChunks): Promise<[RunHeader, end: number]> {
  const chunk = await file.chunkAt(preambleBytes);
  if (chunk === "torn") throw cutShort(file);
  if (chunk !== "unsound" && chunk.type === "H") {
    const payload = await file.payload(chunk);
    if (payload) return [json.header(payload), chunk.end];
  }
  throw refusal(file, "its header is damaged", "Use another copy: the samples need the header.");
}

/** Whether a file starts as a recording does, as far as it goes. */
export async function isRecordingFile(path: string): Promise<boolean> {
  const file = await ChunkFile.open(path);
  try {
    return (await file.read(0, magic.length)).every((byte, at) => byte === magic[at]);
  } finally {
    await file.close();
  }
}

/** Reads a recording's header. The file is open only while entries are being read. */
export async function openRecordingFile(path: string): Promise<Run> {
  const file = await ChunkFile.open(path);
  try {
    await checkPreamble(file);
    const json = new (await import("./schema.js")).JsonChunks(path);
    const [header, start] = await readHeader(file, json);
    let reader: EntryReader | undefined;
    return {
      header,
      shareRead: () => reader?.share ?? 0,
      async *entries(hint: Window = {}): AsyncIterable<RunEntry> {
        const again = await ChunkFile.open(path);
        try {
          reader = new EntryReader(again, json, header, hint);
          yield* reader.entries(start);
        } finally {
          await again.close();
        }
      },
    };
  } finally {
    await file.close();
  }
}
