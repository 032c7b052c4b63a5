import type { SystemOptions } from "../api/options.js";
import { didYouMean } from "../errors/nearest.js";
import { badInput } from "../errors/pmu-error.js";
import type { Level } from "../model/place.js";
import type { FlagValues } from "./flags.js";

/** `--root`, `--simulate` and `--event-path`, as the library takes them. */
export function systemOptions(flags: FlagValues): SystemOptions {
  return { root: flags.root, simulate: flags.simulate, eventPath: flags["event-path"] };
}

const levels: readonly Level[] = [
  "cpu",
  "core",
  "l3",
  "kind",
  "die",
  "socket",
  "node",
  "unit",
  "controller",
  "channel",
  "thread",
  "cgroup",
  "host",
];

/** The level that `--per` names. */
export function levelOption(flags: FlagValues): Level | undefined {
  const typed = flags.per?.toLowerCase();
  const level = levels.find((candidate) => candidate === typed);
  if (typed === undefined || level) return level;
  const remedy = didYouMean(typed, levels, `Choose one of ${levels.join(", ")}.`);
  throw badInput(`--per: there is no level "${flags.per}".`, remedy);
}
