import { statSync } from "node:fs";
import { daySeconds, madeUpRecording } from "../made-up-recording.js";
import { runRounds } from "../rounds.js";
import { figure, type Row, ratioRow } from "../row.js";
import { cpuMsOf } from "../watch.js";
import type { Workshop } from "../workshop.js";

const mostBytes = 5e6;

/** What findings add to `report`, and what its page costs, on a day's recording. */
export async function page(workshop: Workshop): Promise<Row[]> {
  const [file, html] = [await madeUpRecording(daySeconds, workshop), workshop.newFile(".html")];
  const seconds = (...flags: string[]): number =>
    cpuMsOf([...workshop.pmukit, "report", file, ...flags], workshop) / 1000;
  // CSV has no findings, so it is the cost of the totals alone.
  const rounds = await runRounds(workshop.rounds(3), ["--json", "--csv"], (flag) => seconds(flag));
  const pageSeconds = seconds("--html", html);
  const { size } = statSync(html);
  return [
    ratioRow({
      measure: "CPU to `report` a day of 1,200 series",
      unit: "s",
      peer: "without findings",
      pairs: rounds.map((round) => [round["--json"], round["--csv"]]),
    }),
    {
      measure: "Its page",
      pmukit: `${figure(size / 1e6)} MB, in ${figure(pageSeconds)} s of CPU`,
      peer: "",
      result: "",
      target: { text: "under 5 MB", met: size < mostBytes },
    },
  ];
}
