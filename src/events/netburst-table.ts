import { hex } from "../bits/register-value.js";
import { type NetburstEvent, netburstEvents } from "../hardware/intel/netburst-events.js";
import { netburstPmu } from "../hardware/registers/netburst.js";
import type { EventDefinition, EventTable } from "./definition.js";

function definitionOf({ name, terms, description }: NetburstEvent): EventDefinition {
  const written = Object.entries(terms).map(([term, value]) => `${term}=${hex(value)}`);
  return { name, family: netburstPmu, terms: written.join(), description };
}

/** The Pentium 4's events. No vendor has a list of them. */
export function netburstTable(): EventTable {
  const all = netburstEvents().map(definitionOf);
  return {
    origin: "catalog",
    find: (wanted) => all.filter(({ name }) => name.toLowerCase() === wanted.toLowerCase()),
    all: () => all,
  };
}
