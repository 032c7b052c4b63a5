import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { Agent, get } from "node:http";
import { connect } from "node:net";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { figure, type Row } from "../row.js";
import type { Workshop } from "../workshop.js";

const [clients, intervalMs] = [20, 100];
const host = "127.0.0.1";

interface Served {
  readonly child: ChildProcess;
  readonly pid: number;
  readonly port: number;
  scrape(): Promise<Buffer>;
}

async function start({ pmukit: [node, ...script] }: Workshop, interval: string): Promise<Served> {
  const args = ["serve", "--listen", `${host}:0`, "--per", "cpu", "-I", interval];
  const child = spawn(node, [...script, ...args], { stdio: ["ignore", "ignore", "pipe"] });
  const [said] = await once(child.stderr, "data");
  const port = Number(/:(\d+)\/metrics/.exec(String(said))?.[1]);
  if (!port) throw new Error(`serve failed: ${said}`);
  const request = { host, port, path: "/metrics", agent: new Agent({ keepAlive: true }) };
  const scrape = (): Promise<Buffer> =>
    new Promise((resolve, reject) => {
      get(request, (response) => resolve(buffer(response))).on("error", reject);
    });
  return { child, pid: child.pid as number, port, scrape };
}

function residentMb(pid: number): number {
  const status = readFileSync(`/proc/${pid}/status`, "utf8");
  return (Number(/^VmRSS:\s*(\d+) kB/m.exec(status)?.[1]) * 1024) / 1e6;
}

/** Asks for page after page and reads none. When the server hangs up, it starts again. */
function neverRead(port: number, signal: AbortSignal): void {
  const socket = connect({ host, port, signal }).pause();
  const ask = (): boolean => socket.write("GET /metrics HTTP/1.1\r\nHost: a\r\n\r\n".repeat(100));
  const timer = setInterval(() => socket.writableNeedDrain || ask(), 20);
  socket.on("error", () => {});
  socket.on("close", () => {
    clearInterval(timer);
    if (!signal.aborted) neverRead(port, signal);
  });
}

async function besieged(served: Served, seconds: number): Promise<Row[]> {
  const signal = AbortSignal.timeout(seconds * 1000);
  let scrapes = 0;
  neverRead(served.port, signal);
  const scraping = Array.from({ length: clients }, async () => {
    for (; !signal.aborted; scrapes++) await served.scrape();
  });
  // The heap grows to its working size first, and then rises and falls between collections.
  const sizes: number[] = [];
  while (!signal.aborted) sizes.push(await sleep(100).then(() => residentMb(served.pid)));
  await Promise.all(scraping);
  const third = Math.floor(sizes.length / 3);
  const [middle, last] = [
    Math.max(...sizes.slice(third, -third)),
    Math.max(...sizes.slice(-third)),
  ];

  const page = String(await served.scrape());
  const of = (name: string): number => Number(RegExp(`^pmukit_${name} (.*)`, "m").exec(page)?.[1]);
  const [samples, missed] = [of("samples_total"), of("missed_samples_total")];
  const lateMs = (1000 * of("sample_delay_seconds_total")) / samples;
  return [
    {
      measure: `\`serve\` at ${intervalMs} ms, ${clients} busy clients and a deaf one, ${seconds} s`,
      pmukit: `${samples} samples, ${figure(lateMs)} ms late on average`,
      peer: `${figure(scrapes / seconds)} scrapes a second`,
      result: `${missed} missed`,
      target: { text: "none missed", met: missed === 0 },
    },
    {
      measure: "Its peak memory in the last third of that",
      pmukit: `${figure(last)} MB`,
      peer: `middle third: ${figure(middle)} MB`,
      result: `${last < middle ? "" : "+"}${(last - middle).toFixed(1)} MB`,
      target: { text: "at most +2 MB", met: last - middle <= 2 },
    },
  ];
}

async function atRest({ pid, scrape }: Served, seconds: number, shop: Workshop): Promise<Row[]> {
  await sleep(2000);
  const before = shop.probe.processCpuNs(pid);
  await sleep(seconds * 1000);
  await scrape();
  const cpuMs = (shop.probe.processCpuNs(pid) - before) / 1e6 / seconds;
  const measure = `\`serve\` at 1 s, scraped once in ${seconds} s`;
  const pmukit = `${figure(cpuMs)} ms of CPU a second, ${figure(residentMb(pid))} MB`;
  return [{ measure, pmukit, peer: "", result: "" }];
}

/** What the exporter costs, and whether clients can make it late or make it grow. */
export async function serve(workshop: Workshop): Promise<Row[]> {
  const seconds = 3 * workshop.rounds(10);
  const run = async (interval: string, use: (served: Served) => Promise<Row[]>): Promise<Row[]> => {
    const served = await start(workshop, interval);
    return use(served).finally(() => served.child.kill());
  };
  return [
    ...(await run("1s", (served) => atRest(served, seconds / 2, workshop))),
    ...(await run(`${intervalMs}ms`, (served) => besieged(served, seconds))),
  ];
}
