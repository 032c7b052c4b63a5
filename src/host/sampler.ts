import { fileError } from "../errors/file-error.js";
import { PmuError } from "../errors/pmu-error.js";
import { addon, errnoError, errnoName, type Handle } from "./addon.js";
import { blockTable, type KeepsUp, type NativeBlock } from "./block-table.js";

/** Where a sampler's chunks go: straight into a file, or to JavaScript. */
export type ChunkSink =
  | { readonly fd: number; readonly path: string }
  | { readonly onChunk: (chunk: Uint8Array) => void };

export interface SamplerSettings {
  /** `process.hrtime.bigint()` at the run's time 0. */
  readonly origin: bigint;
  /** 0: on demand only. */
  readonly intervalNs: number;
  /** 0: until a last sample is asked for. */
  readonly durationNs: number;
  readonly flushTicks: number;
  readonly keyTicks: number;
  /** About how many samples can wait for a slow sink before any is dropped. */
  readonly ringSamples: number;
}

/** A sample that is asked for. A simulated clock says which deadline and time it stands for. */
export interface Demand {
  readonly tick?: number;
  readonly timeNs?: number;
  readonly last?: boolean;
}

const demandKind = { sample: 0, lastSample: 1, upkeep: 2 };

/** The native threads that sample. Deadlines count from the first sample, which is asked for. */
export class NativeSampler implements KeepsUp {
  /** Settles when the last chunk has been handed over and the threads are gone. */
  readonly ended: Promise<void>;
  readonly #handle: Handle;

  constructor(blocks: readonly NativeBlock[], settings: SamplerSettings, sink: ChunkSink) {
    let end: (result: number) => void = () => {};
    this.ended = new Promise((resolve, reject) => {
      const path = "path" in sink ? sink.path : "the samples";
      end = (result) => (result ? reject(fileError("write", path, errnoError(result))) : resolve());
    });
    const created = addon().samplerCreate(
      blockTable(blocks),
      settings.origin,
      settings.intervalNs,
      settings.durationNs,
      settings.flushTicks,
      settings.keyTicks,
      settings.ringSamples,
      "fd" in sink ? sink.fd : -1,
      (message) => {
        if (typeof message === "number") end(message);
        else if ("onChunk" in sink) sink.onChunk(message);
      },
    );
    if (typeof created === "number") {
      throw new PmuError("unsupported", {
        message: `Cannot start the sampler's threads (${errnoName(created)}).`,
        remedy: "It needs one for each CPU. Check `ulimit -u` and the cgroup's pids.max.",
      });
    }
    this.#handle = created;
  }

  /** Returns once it is taken; false if the sink is too far behind, which a last one never is. */
  sample({ tick = 0, timeNs = -1, last = false }: Demand = {}): boolean {
    const kind = last ? demandKind.lastSample : demandKind.sample;
    return addon().samplerSample(this.#handle, tick, timeNs, kind, 0) === 1;
  }

  /**
   * Takes a sample for the lines that come on a pipe: at once with `watch`, and otherwise when
   * `takeMarks` is called. False if the thread or the descriptors for that cannot be had.
   */
  followMarks(pipe: number, watch: boolean): boolean {
    return addon().samplerFollowMarks(this.#handle, pipe, watch ? 1 : 0) === 0;
  }

  takeMarks(timeNs: number): void {
    addon().samplerTakeMarks(this.#handle, timeNs);
  }

  keepUp(turn: number, timeNs = -1): void {
    addon().samplerSample(this.#handle, 0, timeNs, demandKind.upkeep, turn);
  }
}
