import { execFileSync } from "node:child_process";
import { closeSync, constants, openSync, readFileSync, readSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, it } from "vitest";
import { describeWith, program } from "../support/needs.js";
import { scratch } from "../support/scratch.js";
import { ownCounting, startPmukit, until } from "../support/workload.js";

function fifo() {
  const path = join(scratch(), "pipe");
  execFileSync("mkfifo", [path]);
  return path;
}

const recordInto = (path: string) =>
  startPmukit(["record", "-t", `${process.pid}`, "-e", "task-clock", "-I", "10ms", "-o", path]);

/** Whether a process has a handler for SIGHUP, which Node by itself has not. */
function catchesSignals(pid: number) {
  const mask = /SigCgt:\s*(\w+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))![1];
  return (BigInt(`0x${mask}`) & 1n) === 1n;
}

describeWith([ownCounting, program("mkfifo")], "a recorder that writes to a pipe", () => {
  it.concurrent("fails when the reader leaves", async () => {
    const path = fifo();
    const reader = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
    const { ended } = recordInto(path);
    await until(() => {
      try {
        return readSync(reader, Buffer.alloc(1));
      } catch {
        return false;
      }
    });
    closeSync(reader);
    expect(await ended).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(/closed the pipe/),
    });
  });

  it.concurrent("is ended by a second signal when no reader ever comes", async () => {
    const { child, ended } = recordInto(fifo());
    await until(() => catchesSignals(child.pid!));
    for (let tries = 0; tries < 30 && child.kill("SIGTERM"); tries++) await sleep(300);
    child.kill("SIGKILL");
    expect((await ended).signal).toBe("SIGTERM");
  });
});
