import { execFileSync } from "node:child_process";
import { statSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { figure, type Row } from "../row.js";
import type { Workshop } from "../workshop.js";

function timeRow(measure: string, timesNs: readonly number[]): Row {
  const sorted = timesNs.toSorted((a, b) => a - b);
  const at = (share: number): string =>
    `${figure((sorted[Math.floor(share * sorted.length)] ?? 0) / 1e3)} us`;
  return { measure, pmukit: at(0.5), peer: "", result: `90% ${at(0.9)}, 99% ${at(0.99)}` };
}

/** How long after a mark its sample is taken, which is how exact the edges of a region are. */
export async function marks({ newFile, pmukit: [node, ...script] }: Workshop): Promise<Row[]> {
  const marker = newFile("");
  const source = fileURLToPath(new URL("../native/marker.c", import.meta.url));
  execFileSync("cc", ["-O2", "-Wall", "-Wextra", "-o", marker, source]);
  const output = newFile(".pmk");
  const record = ["record", "-e", "task-clock,page-faults", "--overwrite", "-o", output];
  const times = (manner: string, column: number): number[] =>
    execFileSync(node, [...script, ...record, "--", marker, manner], { encoding: "utf8" })
      .trim()
      .split("\n")
      .map((line) => Number(line.split(" ")[column]));
  const writes = times("busy", 0);
  const size = `${figure(statSync(output).size / writes.length)} bytes`;
  return [
    timeRow("Writing a mark", writes),
    timeRow("From a mark to its sample, writer busy", times("busy", 1)),
    timeRow("From a mark to its sample, writer waiting", times("waiting", 1)),
    { measure: "A mark with its sample, on disk", pmukit: size, peer: "", result: "" },
  ];
}
