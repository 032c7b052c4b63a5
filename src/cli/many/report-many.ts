import { clusterTotals } from "../../analysis/cluster/cluster-totals.js";
import { requireValues } from "../../analysis/strict.js";
import { badInput } from "../../errors/pmu-error.js";
import { clusterText, clusterTitle } from "../../output/cluster-text.js";
import { openFormat } from "../../output/format.js";
import type { Invocation } from "../command.js";
import { openOutput } from "../input-file.js";
import { levelOption } from "../options.js";
import { resultFormat } from "../result-format.js";
import { fileSink, stdout, warn } from "../sink.js";
import { incomplete, nothingInWindow, openInputs, tellProblems } from "./input-files.js";

/** `report` over a folder, or over several files. */
export async function reportMany(invocation: Invocation): Promise<number> {
  const { flags } = invocation;
  const { html, strict = false } = flags;
  const per = levelOption(flags);
  const cluster = await openInputs(invocation);
  const totals = await clusterTotals(cluster, per);
  tellProblems(totals.cluster.problems);
  if (totals.cluster.files === 0) throw nothingInWindow();
  if (per === "region" && totals.values.length === 0) {
    throw badInput(
      "None of the recordings has a region.",
      "Have the command write to PMUKIT_MARKS.",
    );
  }

  if (html !== undefined) {
    const page = html === "-" ? stdout : fileSink(html, flags.overwrite === true);
    const { clusterPage } = await import("../../output/page/cluster-page.js");
    page.write(await clusterPage(cluster, totals));
    page.close();
  }
  if (html !== "-") {
    const sink = openOutput(invocation);
    const options = { colour: sink.colour };
    const header = clusterTitle(cluster.header, totals.cluster);
    const name = resultFormat(flags, ["json", "csv", "html"]);
    const format = await openFormat(name, header, options);
    sink.write(await format.totals(totals));
    if (name === "table") sink.write(await clusterText(totals, options));
    sink.close();
    if (html !== undefined) warn(`Wrote the page to ${html}.`);
  }
  requireValues(totals.values, strict);
  if (strict && !totals.complete) throw incomplete();
  return 0;
}
