import { hex } from "../../bits/register-value.js";
import { type MsrRoute, type PortRoute, topPortBytes } from "../../hardware/sensors/route.js";
import type { Absence } from "../../model/value.js";
import type { Tap, Wiring } from "../../model/wiring.js";
import { readRegister } from "./reading.js";
import {
  commonPlace,
  type Finding,
  type Package,
  packagesOf,
  type Survey,
  unsupported,
  wire,
} from "./survey.js";

/** Energy steps differ, but none is left unread for over a minute, a third of this. */
const longestWrapNs = 180e9;

/** How a counter wraps that gains up to `topRate` counts a second. */
export function wrapAt(modulus: bigint, topRate: number): Tap["wrap"] {
  return { modulus, leastNs: (Number(modulus) / topRate) * 1e9 };
}

/** The same for energy, whose top rate is a guess that some machine may come to exceed. */
export function cautious(wrap: Tap["wrap"]): Tap["wrap"] {
  return wrap && { ...wrap, leastNs: Math.min(wrap.leastNs, longestWrapNs) };
}

/** The CPUs to read a register on, each with the place that it stands for. */
export function readersOf(survey: Survey, scope: MsrRoute["scope"]): Package[] {
  if (scope === "package") return packagesOf(survey);
  const levels = ["cpu", "socket", "die", "core", "node", "l3", "kind"] as const;
  return survey.cpus.map((cpu) => ({ cpu: cpu.cpu, place: commonPlace([cpu], levels) }));
}

/** A field that describes another register. One that reads 0 was made up by a hypervisor. */
function readSetting(
  survey: Survey,
  cpu: number,
  { address, shift, bits }: { address: number; shift: number; bits: number },
): number | Absence {
  const value = readRegister(survey, { space: "msr", cpu, address });
  if (typeof value !== "bigint") return value;
  const setting = Number(BigInt.asUintN(bits, value >> BigInt(shift)));
  return (
    setting || unsupported(`MSR ${hex(address)} reads 0, so this processor does not fill it in`)
  );
}

function scaleOf(survey: Survey, cpu: number, { scale = 1 }: MsrRoute): number | Absence {
  if (typeof scale === "number") return scale;
  const exponent = readSetting(survey, cpu, scale);
  return typeof exponent === "number" ? 2 ** -exponent : exponent;
}

/** Processors and hypervisors answer 0 for some registers that they do not have. */
function isHollow({ host, machine }: Survey, reading: bigint, restless = false): boolean {
  const justSwitchedOn = host.simulation?.clock.nowNs() === 0;
  return reading === 0n && (restless || machine.virtual) && !justSwitchedOn;
}

function tapMsr(survey: Survey, route: MsrRoute, { cpu, place }: Package): Finding {
  const { address, shift, bits, topRate, below } = route;
  const outlet = { space: "msr", cpu, address } as const;
  const reading = readRegister(survey, outlet);
  if (typeof reading !== "bigint") return { place, absent: reading };
  if (isHollow(survey, reading, route.restless)) {
    const detail = `MSR ${hex(address)} reads 0, as a register does that is not implemented`;
    return { place, absent: unsupported(detail) };
  }
  const scale = scaleOf(survey, cpu, route);
  if (typeof scale !== "number") return { place, absent: scale };
  const limit = below && readSetting(survey, cpu, { address: below, shift: 16, bits: 8 });
  if (typeof limit === "object") return { place, absent: limit };
  const wrap = topRate ? wrapAt(1n << BigInt(bits), topRate / scale) : undefined;
  return {
    ...{ place, outlet, shift, bits, scale },
    wrap: route.restless ? cautious(wrap) : wrap,
    ...(limit && { ceiling: BigInt(limit) }),
  };
}

export function wireMsr(survey: Survey, route: MsrRoute): Wiring[] | Absence {
  const findings = readersOf(survey, route.scope).map((reader) => tapMsr(survey, route, reader));
  return wire(`MSR ${hex(route.address)}`, findings);
}

/** A wiring for each port, with the stacks named as the kernel names them. */
export function wirePorts(survey: Survey, route: PortRoute): Wiring[] | Absence {
  const { stacks, ports, bits, scale } = route;
  const readers = packagesOf(survey);
  const wirings: Wiring[] = [];
  for (let port = 0; port < ports; port++) {
    const findings = readers.flatMap(({ cpu, place }) =>
      stacks.map((first, stack) => {
        const register = { address: first + port, bits, scale, topRate: topPortBytes };
        const reader = { cpu, place: { ...place, unit: `uncore_iio_free_running_${stack}` } };
        return tapMsr(survey, { via: "msr", scope: "package", ...register }, reader);
      }),
    );
    const wired = wire(`MSR ${stacks.map((first) => hex(first + port)).join(", ")}`, findings);
    if (!Array.isArray(wired)) return wired;
    wirings.push(...wired);
  }
  return wirings;
}
