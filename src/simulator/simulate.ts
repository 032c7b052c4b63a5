import { badInput } from "../errors/pmu-error.js";
import type { Host, ModelClock } from "../host/host.js";
import { CounterFile } from "./counter-file.js";
import { spedUp } from "./counting/signal.js";
import { SimulatedPerf } from "./kernel/perf-events.js";
import { systemTree } from "./kernel/system-tree.js";
import { machines, parseName } from "./names.js";

/** Every simulated machine starts at the same moment, so that its runs can be compared. */
const epochMs = Date.UTC(2025, 0, 1);

function modelClock(file: CounterFile, run: (fromNs: number, toNs: number) => void): ModelClock {
  let nowNs = 0;
  return {
    epochMs,
    nowNs: () => nowNs,
    advanceTo(timeNs) {
      const toNs = Math.max(nowNs, Math.round(timeNs));
      if (!Number.isSafeInteger(toNs)) {
        throw badInput(
          `A simulated machine cannot run until ${timeNs / 1e9} s.`,
          "Give a time of at most 104 days.",
        );
      }
      run(nowNs, toNs);
      nowNs = toNs;
      file.flush();
    },
  };
}

/** A new simulated machine at its time 0. `name` may have variants, as in `skx16+watchdog`. */
export function simulate(name: string): Host {
  const { blueprint, variants, name: fullName } = parseName(name);
  const counting = variants.fast ? spedUp(blueprint.counting) : blueprint.counting;
  const file = new CounterFile();
  const perf = new SimulatedPerf({ ...blueprint, counting }, variants, file);
  return {
    arch: blueprint.arch,
    files: systemTree(blueprint, variants, perf.drivers),
    perf,
    simulation: { name: fullName, clock: modelClock(file, (from, to) => perf.run(from, to)) },
    close: () => file.close(),
  };
}

/** The machines that `simulate` knows, each described in a line. */
export function simulatedMachines(): { name: string; description: string }[] {
  return machines.map(({ name, description }) => ({ name, description }));
}
