import { didYouMean } from "../errors/nearest.js";
import { PmuError } from "../errors/pmu-error.js";
import { knownEvents } from "./known-events.js";
import type { Scope } from "./names.js";

export function unknownEvent(scope: Scope, spelling: string): PmuError {
  const names = knownEvents(scope).map(({ name }) => name);
  return new PmuError("unknown-event", {
    message: `Unknown event "${spelling}".`,
    remedy: didYouMean(spelling, names, "`pmukit list` shows the events of this machine."),
  });
}
