// Something to measure: it computes, then fills fresh memory, then waits.
import { setTimeout as sleep } from "node:timers/promises";

function repeatFor(ms, step) {
  for (const end = Date.now() + ms; Date.now() < end; ) step();
}

const numbers = new Float64Array(20_000);
repeatFor(600, () => numbers.map(Math.random).sort());
repeatFor(600, () => Buffer.alloc(40 << 20).fill(1));
await sleep(400);
