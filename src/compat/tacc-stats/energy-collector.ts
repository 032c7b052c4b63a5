import { PmuError } from "../../errors/pmu-error.js";
import type { SensorName } from "../../hardware/sensors/quantities.js";
import { routesOf } from "../../hardware/sensors/routes.js";
import { energyUnitsProperty } from "../../importers/tacc/schema.js";
import type { Absence } from "../../model/value.js";
import type { Tap, Wiring } from "../../model/wiring.js";
import type { System } from "../../sampling/system.js";
import { wireMsr } from "../../sources/sensors/msr-sensors.js";
import { wirePowercap } from "../../sources/sensors/powercap.js";
import { readNumber, readRegister } from "../../sources/sensors/reading.js";
import { type Survey, unsupported } from "../../sources/sensors/survey.js";
import type { Collector, Device } from "./collector.js";
import { energyTypes } from "./type-tables.js";

const range = 2n ** 32n;

/** One key, and where its 32-bit register shows. */
interface Meter {
  readonly key: string;
  /** What a count of the register is worth. */
  readonly joules: number;
  readonly taps: readonly Tap[];
}

/** The register itself or else powercap. A perf event's count would end with this process. */
function wiringOf(survey: Survey, sensor: SensorName): Wiring | Absence {
  const routes = routesOf(sensor, survey.machine.cpuKey);
  const found = routes.toReversed().flatMap((route): (Wiring | Absence)[] => {
    if (route.via === "msr") return [wireMsr(survey, route)].flat();
    return route.via === "powercap" ? [wirePowercap(survey, route.zone)].flat() : [];
  });
  const usable = found.find((one) => "taps" in one && one.taps.every(({ wrap }) => wrap));
  return usable ?? found.find((one) => "reason" in one) ?? unsupported("its range one not known");
}

function meterOf(key: string, { scale, taps, gaps }: Wiring): Meter {
  // Steps are powers of two, which powercap rounds.
  const step = (Number(taps[0]?.wrap?.modulus) * scale) / Number(range);
  // The format cannot say that a sum leaves out one of the socket's dies.
  const lacking = new Set(gaps.map(({ place }) => place.socket));
  const whole = taps.filter(({ place }) => !lacking.has(place.socket));
  return { key, joules: 2 ** Math.round(Math.log2(step)), taps: whole };
}

/** The register's count. Powercap's microjoules are turned back into it. */
function readTap(survey: Survey, { outlet, wrap }: Tap): bigint {
  const value =
    outlet.space === "file" ? readNumber(survey, outlet.path) : readRegister(survey, outlet);
  if (typeof value !== "bigint") {
    const message = `Cannot read energy: ${value.detail}.`;
    throw new PmuError("io", { message, remedy: value.remedy ?? "" });
  }
  if (outlet.space !== "file" || !wrap) return value;
  const top = wrap.modulus - 1n;
  return (value * (range - 1n) + top / 2n) / top;
}

function deviceOf(survey: Survey, meters: readonly Meter[], socket: number): Device {
  return {
    name: `${socket}`,
    posts: [],
    sample() {
      const values = new Map<string, bigint>();
      for (const { key, taps } of meters) {
        // The sum over a socket's dies wraps as each of them does.
        const counts = taps.flatMap((tap) =>
          tap.place.socket === socket ? readTap(survey, tap) : [],
        );
        if (counts.length > 0) values.set(key, counts.reduce((a, b) => a + b) % range);
      }
      return { values };
    },
  };
}

/** The type for RAPL, which needs no programming, or why the machine cannot serve it. */
export function energyCollector({ host, machine }: System): Collector | Absence {
  const type = energyTypes.find(({ cpus }) => cpus.test(machine.cpuKey ?? ""));
  if (!type) return unsupported("TACC Stats has no type for it on this processor");
  const survey = { host, machine, cpus: machine.cpus, direct: false };
  const found = Object.entries(type.keys).map(
    ([key, sensor]) => [key, wiringOf(survey, sensor)] as const,
  );
  const meters = found.flatMap(([key, wiring]) => ("taps" in wiring ? meterOf(key, wiring) : []));
  if (meters.length === 0) return found[0]?.[1] as Absence;
  const sockets = new Set(machine.cpus.flatMap(({ socket }) => socket ?? []));
  return {
    name: type.name,
    schema: meters.map(({ key }) => `${key},E,W=32`),
    property: [energyUnitsProperty, ...meters.map((meter) => `${meter.key}=${meter.joules}`)].join(
      " ",
    ),
    devices: [...sockets].map((socket) => deviceOf(survey, meters, socket)),
    notes: [],
  };
}
