// pmukit stat --per region -- node --import tsx examples/regions.ts
import { openSync, writeSync } from "node:fs";

// Without pmukit, marks go nowhere. Writes are synchronous, so that none waits in the event loop.
const marks = openSync(process.env.PMUKIT_MARKS ?? "/dev/null", "a");

function region<T>(name: string, work: () => T): T {
  writeSync(marks, `begin ${name}\n`);
  try {
    return work();
  } finally {
    writeSync(marks, `end ${name}\n`);
  }
}

region("all", () => {
  for (let round = 0; round < 3; round++) {
    const numbers = region("fill", () => new Float64Array(1e6).map(Math.random));
    region("sort", () => numbers.sort());
  }
});
