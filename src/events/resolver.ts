import { badInput, PmuError } from "../errors/pmu-error.js";
import { isNetburst } from "../hardware/registers/netburst.js";
import type { Encoding, ResolvedEvent } from "../model/event.js";
import type { Machine } from "../model/machine.js";
import type { SystemFiles } from "../model/system-files.js";
import { catalogCpu, catalogTable } from "./catalog.js";
import { constraintOf, lacksOffcoreMask } from "./constraints.js";
import type { EventTable } from "./definition.js";
import type { Draft, Found } from "./draft.js";
import { type KnownEvent, knownEvents } from "./known-events.js";
import { modifiersOf } from "./modifiers.js";
import type { Scope } from "./names.js";
import { netburstTable } from "./netburst-table.js";
import type { Sensors } from "./sensors.js";
import { findSpelling } from "./spelling.js";
import { openUnsetFilters } from "./uncore-filters.js";
import { unknownEvent } from "./unknown-event.js";
import { findVendorFiles, requireListRoots } from "./vendor-files.js";
import { vendorTables } from "./vendor-tables.js";

export type { KnownEvent };

export interface ResolverOptions {
  readonly machine: Machine;
  /** For tracepoints, which are absent without it. */
  readonly files?: SystemFiles;
  /** A folder of vendors' lists. Default: the cache that `pmukit events install` fills. */
  readonly eventPath?: string;
  /** Without it, only the kernel's own events have sensors' names. */
  readonly sensors?: Sensors | undefined;
}

/** Turns spellings into encodings for one machine. */
export interface EventResolver {
  /** Throws `unknown-event` or `bad-input`. A known event that cannot be counted is `absent`. */
  resolve(spelling: string): ResolvedEvent;
  /** As `resolve`, but an unknown name gives undefined, without a search for similar ones. */
  tryResolve(spelling: string): ResolvedEvent | undefined;
  list(): readonly KnownEvent[];
}

function encode(draft: Draft, machine: Machine): Encoding {
  const [required] = draft.required;
  if (required !== undefined) {
    throw badInput(`it needs a value for ${required}.`, `Add ${required}=N between the slashes.`);
  }
  if (lacksOffcoreMask(draft)) {
    throw badInput(
      "an offcore response event counts nothing without a mask.",
      "Name a request and a response, or add :ocr_msr_val=MASK.",
    );
  }
  if (draft.definition) openUnsetFilters(draft);
  const { config3, ...words } = draft.words;
  const bits = {
    family: draft.pmus[0].family,
    pmus: draft.pmus.map((pmu) => pmu.name),
    ...(draft.type !== undefined && { type: draft.type }),
    ...words,
    ...(config3 !== 0n && { config3 }),
    modifiers: modifiersOf(draft),
    ...(draft.verbatim && { verbatim: true }),
  };
  return { ...bits, constraint: constraintOf(draft, bits, machine) };
}

function finish(spelling: string, found: Found, machine: Machine): ResolvedEvent {
  const [first] = found.drafts;
  const description = first?.description ?? found.description;
  return {
    name: found.label ?? spelling,
    encodings: found.drafts.map((draft) => encode(draft, machine)),
    ...(found.absent && { absent: found.absent }),
    unit: first?.unit ?? "",
    scale: first?.scale ?? 1,
    ...(first?.gauge && { gauge: true }),
    ...(description && { description }),
  };
}

function lookUp(scope: Scope, spelling: string): ResolvedEvent | undefined {
  const ordinary = (text: string): ResolvedEvent | undefined => {
    const found = findSpelling(scope, text);
    return found && finish(text, found, scope.machine);
  };
  try {
    return scope.sensors?.find(spelling, ordinary) ?? ordinary(spelling);
  } catch (error) {
    // The parts of a spelling say what is wrong, as a clause; only here is the whole known.
    if (!(error instanceof PmuError) || error.code !== "bad-input") throw error;
    const shown = spelling.length > 120 ? `${spelling.slice(0, 120)}…` : spelling;
    throw badInput(`Bad event "${shown}": ${error.message}`, error.remedy);
  }
}

function openTables(cpuKey: string | null, eventPath: string | undefined): EventTable[] {
  if (isNetburst(cpuKey)) return [netburstTable()];
  const cpu = catalogCpu(cpuKey);
  return [...vendorTables(findVendorFiles(cpuKey, eventPath)), ...(cpu ? [catalogTable(cpu)] : [])];
}

export function createResolver(options: ResolverOptions): EventResolver {
  const { machine, files, eventPath, sensors } = options;
  // A wrong folder is reported at once, not only when some name happens to need it.
  if (eventPath) requireListRoots(eventPath);
  let tables: EventTable[] | undefined;
  const scope: Scope = {
    machine,
    files,
    sensors,
    tables: () => (tables ??= openTables(machine.cpuKey, eventPath)),
  };
  const resolved = new Map<string, ResolvedEvent | undefined>();
  let known: KnownEvent[] | undefined;

  function tryResolve(spelling: string): ResolvedEvent | undefined {
    if (!resolved.has(spelling)) resolved.set(spelling, lookUp(scope, spelling.trim()));
    return resolved.get(spelling);
  }

  return {
    tryResolve,
    resolve(spelling) {
      const event = tryResolve(spelling);
      if (!event) throw unknownEvent(scope, spelling.trim());
      return event;
    },
    list: () => (known ??= knownEvents(scope)),
  };
}
