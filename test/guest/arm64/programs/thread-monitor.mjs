// thread-monitor.mjs EVENTS TURNS...: reads a monitor of this thread around each run of the loop.
// Prints, as JSON, the values of every run and the read system calls that all of them took.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { openMonitor } from "pmukit";

const { loop } = createRequire(import.meta.url)("./loop.node");
const [events, ...turns] = process.argv.slice(2);

const readCalls = () =>
  Number(/syscr: (\d+)/.exec(readFileSync("/proc/thread-self/io", "utf8"))[1]);

const monitor = await openMonitor({ events: [events], scope: "thread" });
const runs = turns.map((count) => ({
  turns: Number(count),
  before: monitor.read(),
  after: monitor.read(),
}));

function around({ turns, before, after }) {
  monitor.read(before);
  loop(turns);
  monitor.read(after);
}

// The first calls take longer ways through Node.
for (let left = 100; left > 0; left--) around({ ...runs[0], turns: 1 });

const [first, second] = [readCalls(), readCalls()];
runs.forEach(around);
// Looking the number up takes read calls too.
const calls = readCalls() - second - (second - first);

const valuesOf = ({ before, after }) =>
  [...after.since(before)].map(({ value, status, coverage }) => ({ value, status, coverage }));
console.log(JSON.stringify({ readCalls: calls, runs: runs.map(valuesOf) }));
monitor.close();
