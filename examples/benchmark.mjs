// A tinybench benchmark for examples/gate-benchmark.sh. Each task is a region.
import { openSync, writeSync } from "node:fs";
import { Bench } from "tinybench";

const marks = openSync(process.env.PMUKIT_MARKS ?? "/dev/null", "a");

/** A pause on either side keeps the work well clear of the mark's sample. */
function mark(line) {
  const pause = () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20);
  pause();
  writeSync(marks, `${line}\n`);
  pause();
}

// Counts can be compared only if both runs do the same work: fixed iterations, not a fixed time.
const bench = new Bench({
  time: 0,
  iterations: 4,
  warmup: false,
  setup: (task) => mark(`begin ${task.name}`),
  teardown: (task) => mark(`end ${task.name}`),
});

// MEGABYTES stands in for a change to the code under test.
const bytes = Number(process.env.MEGABYTES ?? 40) * 2 ** 20;
bench.add("fill a buffer", () => {
  new Uint8Array(bytes).fill(1);
});

bench.runSync();
