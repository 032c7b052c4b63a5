import { execFileSync, spawnSync } from "node:child_process";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Worker } from "node:worker_threads";
import { expect, it } from "vitest";
import {
  describeMachine,
  measure,
  openMonitor,
  openRecording,
  record,
} from "../../src/api/index.js";
import { pmukit } from "../support/cli.js";
import { describeWith, repository } from "../support/needs.js";
import { scratch } from "../support/scratch.js";
import { ownCounting, workload } from "../support/workload.js";

const library = join(repository, "dist/lib/index.js");
const clock = { events: ["task-clock"] };

/** Spins until this thread has been on a CPU for `ms`. It is also run as text, in workers. */
const spinSource = `(ms) => {
  const { readFileSync } = process.getBuiltinModule("node:fs");
  const used = () => parseInt(readFileSync("/proc/thread-self/schedstat", "utf8")) / 1e6;
  for (const end = used() + ms; used() < end; );
}`;
const spin = new Function(`return ${spinSource}`)();
const inWorker = (body: string) =>
  new Worker(
    `import(${JSON.stringify(library)}).then(async (pmukit) => { const spin = ${spinSource}; const { parentPort } = require("node:worker_threads"); ${body} })`,
    { eval: true },
  );

const ms = (counts) => counts.get("task-clock").value / 1e6;
const held = () => [readdirSync("/proc/self/fd").length, readdirSync("/proc/self/task").length];

describeWith([ownCounting], "measure", () => {
  it("returns the result with whole counts", async () => {
    const { result, counts } = await measure(() => spin(50) ?? "done", clock);
    const { value, count, ...rest } = counts.get("task-clock");
    expect([result, count, rest]).toEqual([
      "done",
      BigInt(value!),
      { status: "exact", unit: "ns" },
    ]);
    expect(ms(counts)).toBeGreaterThan(40);
  });

  it("waits for an asynchronous function, without counting its sleep", async () => {
    const { result, counts } = await measure(
      async () => sleep(300).then(() => spin(50) ?? 7),
      clock,
    );
    expect(result).toBe(7);
    expect(ms(counts)).toBeGreaterThan(40);
    expect(ms(counts)).toBeLessThan(counts.seconds * 1000 - 200);
  });

  it("nests", async () => {
    const outer = await measure(() => spin(100) ?? measure(() => spin(50), clock), clock);
    expect(ms(outer.result.counts)).toBeGreaterThan(40);
    expect(ms(outer.counts) - ms(outer.result.counts)).toBeGreaterThan(90);
  });

  it("passes exceptions through, and keeps nothing open", async () => {
    const [error, before] = [new Error("mine"), held()];
    await expect(measure(() => Promise.reject(error))).rejects.toBe(error);
    const throwing = () => {
      throw error;
    };
    await expect(measure(throwing, { scope: "process" })).rejects.toBe(error);
    expect(held()).toEqual(before);
  });

  it("counts a worker's own thread inside it, and new workers in the process scope", async () => {
    const body = `const { counts } = await pmukit.measure(() => spin(300), ${JSON.stringify(clock)});
      parentPort.postMessage(counts.get("task-clock").value / 1e6);`;
    const work = () => measure(() => once(inWorker(body), "message"), clock);
    const all = await measure(work, { ...clock, scope: "process" });
    expect(all.result.result[0]).toBeGreaterThan(280);
    expect(ms(all.result.counts)).toBeLessThan(200);
    expect(ms(all.counts)).toBeGreaterThan(280);
  });

  it("leaves child processes out of the process scope", async () => {
    const child = () => execFileSync(workload(), ["touch", "50000"]);
    workload();
    const { counts } = await measure(child, { events: ["page-faults"], scope: "process" });
    expect(counts.get("page-faults").value).toBeLessThan(40_000);
  });

  it.each([
    [{ event: ["cycles"] }, /no option `event`/, /events/],
    [{ events: "cycles" }, /`events` has the wrong type/, /list of strings/],
    [{ scope: "world" }, /no scope "world"/, /system/],
  ])("refuses %j", async (options: any, message, remedy) => {
    await expect(measure(() => expect.unreachable(), options)).rejects.toMatchObject({
      code: "bad-input",
      message: expect.stringMatching(message),
      remedy: expect.stringMatching(remedy),
    });
  });
});

describeWith([ownCounting], "a monitor", () => {
  it("reads into a reused reading, in the right order only, until it is closed", async () => {
    const [monitor, other] = [await openMonitor(clock), await openMonitor(clock)];
    const [reused, start] = [monitor.read(), monitor.read()];
    spin(20);
    expect(monitor.read(reused)).toBe(reused);
    expect(() => start.since(reused)).toThrow(/not the earlier/);
    expect(() => other.read(reused)).toThrow(/not a reading of this monitor/);
    for (const each of [monitor, monitor, other]) each.close();
    expect(() => monitor.read()).toThrow(/has been closed/);
    expect(ms(reused.since(start))).toBeGreaterThan(10);
  });

  it("is released when it is forgotten", () => {
    const script = `
      import { readdirSync } from "node:fs";
      import { setTimeout } from "node:timers/promises";
      import { openMonitor } from ${JSON.stringify(library)};
      const open = () => readdirSync("/proc/self/fd").length;
      const before = open();
      await (async () => void (await openMonitor({ events: ["task-clock"] })))();
      const during = open();
      for (let turn = 0; turn < 5; turn++) gc(), await setTimeout(10);
      console.log(during - before, open() - before);`;
    const args = ["--expose-gc", "--input-type=module", "-e", script];
    expect(spawnSync(process.execPath, args, { encoding: "utf8" }).stdout).toBe("1 0\n");
  });

  it("is released, like a recorder, when its worker is ended", async () => {
    const before = held();
    const worker = inWorker(`
      globalThis.kept = await pmukit.openMonitor();
      const during = () => parentPort.postMessage(1) ?? new Promise(() => {});
      await pmukit.record({ scope: "thread", output: "/dev/null", interval: 1, during });`);
    await once(worker, "message");
    await worker.terminate();
    expect(held()).toEqual(before);
  });
});

describeWith([ownCounting], "record", () => {
  it("keeps sampling while the event loop is blocked", async () => {
    const output = join(scratch(), "run.pmk");
    await record({ ...clock, scope: "thread", output, interval: "10ms", during: () => spin(300) });
    const recording = await openRecording(output);
    let intervals = 0;
    for await (const _ of recording.intervals()) intervals++;
    expect(recording.complete).toBe(true);
    expect(intervals).toBeGreaterThan(10);
    expect(ms(await recording.totals())).toBeGreaterThan(280);
  });

  it("ends on a signal or after a duration, and refuses to go on for ever", async () => {
    const options = {
      ...clock,
      scope: "thread" as const,
      output: join(scratch(), "run.pmk"),
      overwrite: true,
    };
    for (const end of [{ signal: AbortSignal.timeout(50) }, { duration: 50 }]) {
      const { path } = await record({ ...options, ...end });
      expect((await openRecording(path)).complete).toBe(true);
    }
    await expect(record(options)).rejects.toThrow(/Nothing would end/);
  });

  it("describes the machine as the command does", async () => {
    expect(await describeMachine()).toEqual(JSON.parse(pmukit(["machine", "--json"]).stdout));
  });
});
