import { PmuError } from "../../errors/pmu-error.js";
import type { LookUp, Sensors } from "../../events/sensors.js";
import { flagRegister } from "../../hardware/sensors/flag-registers.js";
import {
  isSensorName,
  type Quantity,
  quantities,
  type SensorName,
} from "../../hardware/sensors/quantities.js";
import type { EventRoute, Route } from "../../hardware/sensors/route.js";
import { routesOf } from "../../hardware/sensors/routes.js";
import type { Host } from "../../host/host.js";
import type { Encoding, ResolvedEvent } from "../../model/event.js";
import type { Machine } from "../../model/machine.js";
import type { Target } from "../../model/request.js";
import type { Absence } from "../../model/value.js";
import type { Wiring } from "../../model/wiring.js";
import { explainRefusal, probe } from "../perf/refusal.js";
import { wireHwmon } from "./hwmon.js";
import { wireInfiniband } from "./infiniband.js";
import { wireControllers } from "./memory-controllers.js";
import { wireMsr, wirePorts } from "./msr-sensors.js";
import { wireRegister } from "./named-registers.js";
import { wirePowercap } from "./powercap.js";
import { type NamedRegister, parseRegister } from "./register-spelling.js";
import { type Survey, unsupported } from "./survey.js";

/** Where sensors are looked for. */
export interface SensorScope {
  readonly machine: Machine;
  /** Absent for a machine that is only described: it has its processor's events and no more. */
  readonly host?: Host;
  /** Default: the whole machine. */
  readonly target?: Target;
  /** Set, to anything, under direct access. */
  readonly direct?: object;
  /** The running kernel may not be this machine's, so it is not asked what it would count. */
  readonly foreign?: boolean;
}

/** What a source gives of an event. */
type Source = Pick<ResolvedEvent, "encodings" | "scale">;

const shared: Absence = {
  reason: "unsupported",
  detail: "sensors and registers tell of all programs at once",
  remedy: "Measure the whole machine with -a.",
};

const undescribed = unsupported(
  "only the machine itself can tell which sensors and registers it has",
);

function sourceOf(wired: Wiring[] | Absence): Source | Absence {
  if (!Array.isArray(wired)) return wired;
  const encodings = wired.map((wiring): Encoding => {
    const blank = { config: 0n, config1: 0n, config2: 0n, modifiers: {} };
    return { family: "sensor", pmus: ["sensor"], ...blank, constraint: { free: true }, wiring };
  });
  return { encodings, scale: wired[0]?.scale ?? 1 };
}

function fromEvents({ events, scale, wrapNs }: EventRoute, lookUp: LookUp): Source | Absence {
  const found: ResolvedEvent[] = [];
  for (const spelling of events) {
    try {
      const event = lookUp(spelling);
      if (!event || event.absent)
        return event?.absent ?? unsupported(`the kernel has no ${spelling}`);
      found.push(event);
    } catch (error) {
      if (!(error instanceof PmuError) || error.code !== "bad-input") throw error;
      return unsupported(`the kernel does not take ${spelling}`);
    }
  }
  return {
    encodings: found.flatMap((one) => one.encodings).map((one) => ({ ...one, wrapNs })),
    scale: scale ?? found[0]?.scale ?? 1,
  };
}

/** Why the kernel would not count an event on a watched CPU. */
function refusalOf(survey: Survey, { encodings: [encoding] }: Source): Absence | undefined {
  const pmu = survey.machine.pmus.find(({ name }) => name === encoding?.pmus[0]);
  if (!encoding || !pmu || pmu.driver) return undefined;
  const { config, config1, config2 } = encoding;
  const attr = { type: pmu.type, config, config1, config2, disabled: true };
  const scope = { pid: -1, cpu: pmu.cpus?.[0] ?? survey.cpus[0]?.cpu ?? 0 };
  const errno = probe(survey.host, attr, scope);
  return errno === undefined ? undefined : explainRefusal(survey, errno, attr, scope);
}

function wireRoute(
  survey: Survey,
  name: SensorName,
  route: Exclude<Route, EventRoute>,
): Wiring[] | Absence {
  switch (route.via) {
    case "powercap":
      return wirePowercap(survey, route.zone);
    case "hwmon":
      return wireHwmon(survey);
    case "infiniband":
      return wireInfiniband(survey, route.files);
    case "msr":
      return wireMsr(survey, route);
    case "ports":
      return wirePorts(survey, route);
    case "controllers":
      return wireControllers(survey, route);
    case "flags": {
      const register = flagRegister(name, survey.machine.cpuKey);
      if (!register) return unknownOn(survey.machine);
      return wireMsr(survey, { via: "msr", scope: "package", address: register.address, bits: 32 });
    }
  }
}

const unknownOn = ({ cpuKey, arch }: Machine): Absence =>
  unsupported(`pmukit knows no such sensor on ${cpuKey ?? arch}`);

/** Why no source has it. A refusal comes first, since its remedy is known to help. */
function whyNone(failures: readonly Absence[], machine: Machine): Absence {
  const [only = unknownOn(machine), second] = failures;
  // One unit's absence from a machine that has counters is not the lack of a PMU.
  const isMisnamed = only.reason === "no-pmu" && machine.pmus.some(({ role }) => role === "core");
  if (!second) return isMisnamed ? { ...only, reason: "unsupported" } : only;
  const refusal = failures.find(({ reason }) => reason === "not-permitted");
  const remedy = (refusal ?? failures.findLast((failure) => failure.remedy))?.remedy;
  return {
    reason: refusal?.reason ?? "unsupported",
    detail: [...new Set(failures.map(({ detail }) => detail))].join("; "),
    ...(remedy && { remedy }),
  };
}

function eventOf(
  name: string,
  quantity: Quantity,
  source: Source | Absence,
  words?: readonly string[],
): ResolvedEvent {
  const { unit, kind, averaged, description } = quantity;
  if ("reason" in source)
    return { name, unit, description, scale: 1, encodings: [], absent: source };
  return {
    ...{ name, unit, description, ...source },
    ...(kind !== "counter" && { gauge: true }),
    ...(kind === "flags" && { bitSet: words }),
    ...(averaged && { averaged }),
  };
}

/** Finds the least privileged source of each sensor. Nothing is touched until one is asked for. */
export class SensorFinder implements Sensors {
  readonly #machine: Machine;
  readonly #foreign: boolean;
  /** Or why only events can be used. */
  readonly #survey: Survey | Absence;

  constructor({ machine, host, target, direct, foreign = false }: SensorScope) {
    const watched = target?.kind === "cpus" ? new Set(target.cpus) : undefined;
    const cpus = machine.cpus.filter(({ cpu }) => watched?.has(cpu) ?? true);
    this.#machine = machine;
    this.#foreign = foreign;
    if (target && !watched) this.#survey = shared;
    else this.#survey = host ? { host, machine, cpus, direct: direct !== undefined } : undescribed;
  }

  list(): { name: string; description: string }[] {
    return Object.entries(quantities).map(([name, { description }]) => ({ name, description }));
  }

  find(spelling: string, lookUp: LookUp): ResolvedEvent | undefined {
    const name = spelling.toLowerCase();
    if (!isSensorName(name)) {
      const register = parseRegister(spelling);
      return register && this.#register(spelling, register);
    }
    const quantity: Quantity = quantities[name];
    // Each of a program's threads is stopped by interrupts of its own.
    const averaged = quantity.averaged && this.#survey !== shared;
    const words = flagRegister(name, this.#machine.cpuKey)?.words;
    return eventOf(spelling, { ...quantity, averaged }, this.#bestSource(name, lookUp), words);
  }

  #bestSource(name: SensorName, lookUp: LookUp): Source | Absence {
    const survey = this.#survey;
    const possible = routesOf(name, this.#machine.cpuKey);
    const failures: Absence[] = [];
    for (const route of possible) {
      let source: Source | Absence;
      if (route.via === "events") source = fromEvents(route, lookUp);
      else source = "reason" in survey ? survey : sourceOf(wireRoute(survey, name, route));
      // The last source is not tried: if the kernel refuses it, opening it will say so.
      const mustTry = route.via === "events" && route !== possible.at(-1) && !this.#foreign;
      if (mustTry && "host" in survey && "encodings" in source) {
        source = refusalOf(survey, source) ?? source;
      }
      if (!("reason" in source)) return source;
      failures.push(source);
    }
    return whyNone(failures, this.#machine);
  }

  #register(spelling: string, register: NamedRegister): ResolvedEvent {
    const { kind, label, field, width, space } = register;
    const survey = this.#survey;
    const source = "reason" in survey ? survey : sourceOf(wireRegister(survey, register));
    const bits = field?.bits ?? width ?? (space.endsWith("msr") ? 64 : 32);
    const quantity = { unit: "", kind, averaged: kind === "gauge", description: "" };
    return eventOf(label ?? spelling, quantity, source, Array<string>(bits).fill(""));
  }
}
