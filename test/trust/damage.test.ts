import assert from "node:assert";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { beforeAll, describe, expect, it, vi } from "vitest";
import { pmukit } from "../support/cli.js";
import { repository } from "../support/needs.js";
import { bytesOf, framesOf, headerOf, layoutOf, runOf, type Sample } from "../support/runs.js";
import { scratch } from "../support/scratch.js";
import { chunksOf } from "./chunks-of.js";
import { contentsOf } from "./contents.js";
import { effort, isTrial, tell } from "./effort.js";

// A trial reads some 200,000 files, and would spend most of its time waiting for them.
const memory = vi.hoisted(() => ({ path: "in memory", bytes: Buffer.alloc(0) as Buffer }));
vi.mock("node:fs/promises", async (original) => {
  const real = await original<typeof import("node:fs/promises")>();
  const found = () => ({ isDirectory: () => false, isFile: () => true, size: memory.bytes.length });
  const handle = {
    close: async () => {},
    read: async (into: Buffer, at: number, length: number, from: number) => ({
      bytesRead: memory.bytes.subarray(from, from + length).copy(into, at),
    }),
  };
  return {
    ...real,
    stat: async (path: string) => (path === memory.path ? found() : real.stat(path)),
    open: async (path: string) => (path === memory.path ? handle : real.open(path)),
  };
});

function read(bytes: Buffer) {
  memory.bytes = bytes;
  return contentsOf(memory.path);
}

const page = 4096;
const golden = join(repository, "test/recording/golden-v1-spares.pmk");

function madeBy(...[command, ...args]: string[]) {
  const path = join(scratch(), "made.pmk");
  expect(pmukit([command!, "-o", path, ...args])).toMatchObject({ status: 0 });
  return readFileSync(path);
}

const exported = (bytes: Buffer) =>
  madeBy("export", join(scratch({ "a.pmk": bytes }), "a.pmk"), "--format", "pmk");

const simulated = () =>
  madeBy(..."record --simulate demo -C 0 -e cycles,instructions --duration 5m".split(" "));

/** Eight layouts whose blocks look alike, so that a wrong one would decode without complaint. */
function changingLayouts() {
  const frames = Array.from({ length: 8 }, (_, turn) => {
    const samples = Array.from({ length: 70 }, (_, at): Sample => {
      const n = turn * 70 + at;
      return [n * 1e9, n ** 5 + (n ** 4 % 9973), n ** 4 + (n ** 5 % 99991)];
    });
    return framesOf(layoutOf([{}, { id: turn + 1 }]), samples, turn * 70);
  });
  return bytesOf(runOf(headerOf(["a"]), frames.flat()));
}

const marking = `for n in $(seq 12); do
  echo "begin r$n" >$PMUKIT_MARKS; sleep 0.1; echo "end r$n" >$PMUKIT_MARKS; sleep 0.02; done`;

const subjects: Record<string, () => Buffer | Promise<Buffer>> = {
  "a real recording with marks": () => readFileSync(golden),
  "a compressed file with eight layouts": changingLayouts,
  ...(isTrial && {
    "a new recording of this machine": () =>
      madeBy("record", "-I", "20ms", "-e", "task-clock,page-faults", "--", "sh", "-c", marking),
    "the export of a real recording": () => exported(readFileSync(golden)),
    "five simulated minutes from the native recorder": simulated,
    "their export": () => exported(simulated()),
  }),
};

type Stretch = [start: number, end: number];

describe.each(Object.entries(subjects))("%s", (subject, make) => {
  let bytes: Buffer;
  let chunks: ReturnType<typeof chunksOf>;
  let whole: Awaited<ReturnType<typeof contentsOf>>;

  beforeAll(async () => {
    bytes = await make();
    chunks = chunksOf(bytes);
    whole = await read(bytes);
    expect(whole).toMatchObject({ damagedBytes: 0, complete: true });
  });

  const touches = (stretches: Stretch[], chunk: { start: number; end: number }) =>
    stretches.some(([start, end]) => start < chunk.end && end > chunk.start);

  /** Whether a header or layout is hit along with its spare, as it can be near the end of a file. */
  const bothHit = (stretches: Stretch[], type: string, number?: number) =>
    chunks
      .filter((chunk) => chunk.type.toUpperCase() === type)
      .filter((chunk) => number === undefined || chunk.layoutNumber === number)
      .every((chunk) => touches(stretches, chunk.type === "H" ? { ...chunk, start: 0 } : chunk));

  /** The samples whose chunk, and those back to its key chunk, lie outside the stretches. */
  function owed(stretches: Stretch[]) {
    const samples = chunks.filter(({ type }) => type === "S");
    let sound = false;
    return samples.flatMap((chunk, at) => {
      sound = (sound || chunk.key) && !touches(stretches, chunk);
      if (!sound || bothHit(stretches, "L", chunk.layoutNumber)) return [];
      const length = (samples[at + 1]?.firstSample ?? whole.frames.size) - chunk.firstSample;
      return Array.from({ length }, (_, n) => chunk.firstSample + n);
    });
  }

  /** Reads a changed file, which may show nothing but the truth, and no less of it than is owed. */
  async function judge(changed: Buffer, stretches: Stretch[], spared = stretches) {
    const where = JSON.stringify(stretches);
    const found = await read(changed).catch((error) => {
      assert(error.code === "bad-file" && bothHit(stretches, "H"), `${where}: ${error}`);
    });
    if (!found) return undefined;
    assert.equal(found.header, whole.header, where);
    for (const [n, frame] of found.frames) assert.equal(frame, whole.frames.get(n), where);
    for (const mark of found.marks) assert(whole.marks.includes(mark), where);
    for (const n of owed(spared)) assert(found.frames.has(n), `${where} lost sample ${n}`);
    return found;
  }

  async function judgeDamage(changed: Buffer, stretches: Stretch[], spared = stretches) {
    if (changed.equals(bytes)) return undefined;
    const found = await judge(changed, stretches, spared);
    assert(!found || found.damagedBytes > 0, `${JSON.stringify(stretches)} was not reported`);
    return found;
  }

  const anywhere = () => fc.noBias(fc.nat(bytes.length - 1));
  /** In a trial, all. Otherwise some, and the start of every kind of chunk. */
  function offsets() {
    if (isTrial) return [...bytes.keys()];
    const kinds = new Map(chunks.map(({ type, start }) => [type, [start + 4, start + 36]]));
    return [0, 8, ...[...kinds.values()].flat(), ...fc.sample(anywhere(), 30)];
  }

  it("keeps every whole chunk when it is cut", async () => {
    const cuts = offsets();
    for (const length of cuts) {
      const found = await judge(bytes.subarray(0, length), [[length, Infinity]]);
      assert(!found || (!found.complete && found.damagedBytes === 0), `cut at ${length}`);
    }
    tell(subject, { samples: whole.frames.size, chunks: chunks.length, cuts: cuts.length });
  });

  it("loses only the damaged stretch to a flipped byte", async () => {
    const flips = offsets();
    const masks = fc.sample(fc.integer({ min: 1, max: 255 }), flips.length);
    for (const [n, at] of flips.entries()) {
      const changed = Buffer.from(bytes).fill(bytes[at]! ^ masks[n]!, at, at + 1);
      assert(!bothHit([[at, at + 1]], "H"), "there is no spare");
      await judgeDamage(changed, [[at, at + 1]]);
    }
    tell(subject, { flips: flips.length });
  });

  const stretches = (count: number) =>
    fc
      .sample(fc.tuple(anywhere(), fc.oneof(fc.nat(99), fc.nat(page), fc.constant(page))), count)
      .map(([start, length]): Stretch => [start, Math.min(start + length + 1, bytes.length)]);

  it("loses only the damaged stretch to zeroed pages and runs", async () => {
    const pages = Array.from({ length: Math.ceil(bytes.length / page) }, (_, n): Stretch => {
      return [n * page, Math.min((n + 1) * page, bytes.length)];
    });
    const runs = stretches(effort(20, 500));
    for (const one of [...pages, ...runs])
      await judgeDamage(Buffer.from(bytes).fill(0, ...one), [one]);
    tell(subject, { "zeroed pages": pages.length, "zeroed runs": runs.length });
  });

  it("keeps each spare a page from its original, unless the file ends first", () => {
    const tail = chunks.findLast(({ type }) => type === "S" || type === "M")!.end;
    const originals = chunks.filter(({ type }) => type === "H" || type === "L");
    const gaps = originals.map(({ type, layoutNumber, end }) => {
      const spare = chunks.find(
        (one) =>
          one.type === type.toLowerCase() && (type === "H" || one.layoutNumber === layoutNumber),
      )!;
      return spare.start >= tail ? page : spare.start - end;
    });
    expect(Math.min(...gaps)).toBeGreaterThanOrEqual(page);
  });

  it("loses only the damaged stretch when one is written twice, or left out", async () => {
    const all: Stretch[] = [[6, 100], ...stretches(effort(15, 500))];
    for (const [start, end] of all) {
      const [before, after] = [bytes.subarray(0, end), bytes.subarray(start)];
      const shortened = Buffer.concat([bytes.subarray(0, start), bytes.subarray(end)]);
      await judge(shortened, [[start, end]]);
      await judgeDamage(Buffer.concat([before, after]), [[start, end]]);
    }
    tell(subject, { "doubled stretches": all.length, "removed stretches": all.length });
  });

  it("loses only the damaged stretches when two are swapped", async () => {
    const length = fc.oneof(fc.integer({ min: 1, max: 200 }), fc.constantFrom(512, page));
    const ending = chunks.at(-1)!.start;
    const swaps = fc
      .sample(fc.tuple(anywhere(), anywhere(), length), effort(60, 1500))
      // A header that is moved looks like that of an appended recording, or of one in an archive.
      .filter(([a, b, size]) => a > 12 && a + size <= b && b + size <= bytes.length);
    let costly = 0;
    for (const [a, b, size] of swaps) {
      const changed = Buffer.from(bytes);
      bytes.copy(changed, a, b, b + size);
      bytes.copy(changed, b, a, a + size);
      const hit: Stretch[] = [
        [a, a + size],
        [b, b + size],
      ];
      // Where little lies between the two, that may be taken for the part that was moved.
      const endingMoved = b + size > ending;
      const found = await judgeDamage(changed, hit, [[a, endingMoved ? Infinity : b + size]]);
      if (found && !endingMoved && found.frames.size < owed(hit).length) costly++;
    }
    expect(costly).toBeLessThan(swaps.length / 10);
    tell(subject, { swaps: swaps.length, "of them costing more samples than they hit": costly });
  });
});
