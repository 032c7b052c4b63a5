import { diagnose } from "../../analysis/findings/diagnose.js";
import { Sketch } from "../../analysis/findings/sketch.js";
import { totals } from "../../analysis/read-run.js";
import { requireValues } from "../../analysis/strict.js";
import { badInput } from "../../errors/pmu-error.js";
import { findingsText } from "../../output/findings-text.js";
import { openFormat } from "../../output/format.js";
import type { Command } from "../command.js";
import { inputFlags, openInput, openOutput, reviewInput } from "../input-file.js";
import { levelOption } from "../options.js";

export const command: Command = {
  operands: "FILE",
  about:
    "-e and -m choose among what was recorded. -m also works out other metrics, and your own\n" +
    "formulas, from the recorded events. FILE may also be one of perf_counters, TACC Stats,\n" +
    "pcm-raw, or perf stat with -x or -j, gzipped or not.",
  flags: [...inputFlags, "json", "csv", "output", "overwrite", "strict"],
  examples: [
    ["pmukit report run.pmk", "Totals and metrics of the whole run"],
    ["pmukit report run.pmk --from 10s --to 1m --per socket", "Part of it, for each socket"],
    ["pmukit report run.pmk -m 'fault-rate=page-faults / duration_time'", "A formula of your own"],
  ],

  async run(invocation) {
    const { flags } = invocation;
    if (flags.json && flags.csv) throw badInput("--json and --csv conflict.", "Choose one.");
    const per = levelOption(flags);
    const input = await openInput("report", invocation);
    const { run, window, condition } = input;
    const sketch = flags.csv ? undefined : new Sketch();
    const result = await totals(run, { per, window, condition, onlooker: sketch });
    reviewInput(input);
    const diagnosis = sketch && (await diagnose(input.whole, sketch, { window }));

    const sink = openOutput(invocation);
    const name = flags.json ? "json" : flags.csv ? "csv" : "table";
    const format = await openFormat(name, run.header, { colour: sink.colour });
    sink.write(await format.totals({ ...result, findings: diagnosis?.findings }));
    if (diagnosis && name === "table") sink.write(findingsText(diagnosis, { colour: sink.colour }));
    sink.close();
    // A recorder that was killed at once leaves a sound file with nothing in it yet.
    if (flags.strict || result.samples >= 2) requireValues(result.values, flags.strict === true);
    return 0;
  },
};
