import { readFileSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { figure, type Row } from "../row.js";
import { samplers } from "../samplers.js";
import { watch } from "../watch.js";
import type { Command, Workshop } from "../workshop.js";

const shortSeconds = 3;
const longSeconds = 10 * shortSeconds;

/** The most memory that a command has had resident, by the given time after it began its work. */
function peakMb(command: Command, seconds: number): Promise<number> {
  return watch(command, async (pid) => {
    await sleep(seconds * 1000);
    const status = readFileSync(`/proc/${pid}/status`, "utf8");
    return (Number(/^VmHWM:\s*(\d+) kB/m.exec(status)?.[1]) * 1024) / 1e6;
  });
}

function excessRow(measure: string, mb: number, peer: string, peerMb: number, atMost: number): Row {
  return {
    measure,
    pmukit: `${figure(mb)} MB`,
    peer: `${peer}: ${figure(peerMb)} MB`,
    result: `${mb < peerMb ? "" : "+"}${(mb - peerMb).toFixed(1)} MB`,
    target: { text: `at most +${atMost} MB`, met: mb - peerMb <= atMost },
  };
}

/** Peak memory of `pmukit record` at 10 ms, against an idle Node and over ten times the length. */
export async function memory(workshop: Workshop): Promise<Row[]> {
  const recording = (seconds: number): Promise<number> => {
    const job = { output: workshop.newFile(".pmk"), intervalMs: 10, seconds: seconds + 0.5 };
    return peakMb(samplers.pmukit.command(job, workshop), seconds);
  };
  const idle = workshop.newFile(".cjs");
  writeFileSync(idle, 'require("node:fs").writeSync(1, "go"); setTimeout(() => {}, 1500);');
  const bare = await peakMb([process.execPath, idle], 1);
  const short = await recording(shortSeconds);
  const long = await recording(longSeconds);
  return [
    excessRow(`Peak memory, ${shortSeconds} s at 10 ms`, short, "bare Node", bare, 15),
    excessRow(`Peak memory, ${longSeconds} s at 10 ms`, long, `${shortSeconds} s`, short, 2),
  ];
}
