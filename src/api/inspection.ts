import { badInput } from "../errors/pmu-error.js";
import type { Sensors } from "../events/sensors.js";
import type { Target } from "../model/request.js";
import type { Probe } from "../plan/entries.js";
import type { MachineLabel } from "../plan/listing.js";
import type { RequestContext } from "../plan/request.js";
import type { DirectAccess } from "../sources/direct/direct-access.js";
import type { SensorScope } from "../sources/sensors/find-sensors.js";
import { wantsDirect } from "./access.js";
import type { SystemOptions } from "./options.js";
import { KernelProbe } from "./probe.js";
import { eventPathOf, openSystemWithAccess } from "./system.js";

/** A machine that is asked about, not measured. */
export interface Inspection {
  readonly label: MachineLabel;
  readonly context: RequestContext;
  readonly probe: Probe;
  /** For a target, or else for the whole machine. */
  sensorsFor(target?: Target): Sensors;
  readonly direct?: DirectAccess | undefined;
}

/** Runs `ask` on the system that the options name, or on a typical machine with their `cpu`. */
export async function inspect<Answer>(
  options: SystemOptions & { readonly cpu?: string | undefined },
  ask: (inspection: Inspection) => Answer | Promise<Answer>,
): Promise<Answer> {
  if (options.cpu !== undefined) return ask(await typicalMachine(options.cpu, options));
  const system = await openSystemWithAccess(options);
  const { host, machine, eventPath, direct } = system;
  const kernel = new KernelProbe(system);
  // A root folder may describe another machine, whose PMU numbers mean something else here.
  const tried = host.simulation !== undefined || !host.files.root;
  const name = host.simulation?.name ?? machine.modelName ?? machine.arch;
  try {
    return await ask({
      label: labelOf(name, machine.cpuKey, host.simulation !== undefined, tried),
      context: { machine, files: host.files, eventPath },
      probe(encoding) {
        const pmu = machine.pmus.find(({ name }) => name === encoding.pmus[0]);
        if (pmu && direct?.programs(pmu)) return direct.refusalOf(encoding);
        return tried ? kernel.refusalOf(encoding) : undefined;
      },
      direct,
      sensorsFor: await sensorsOf({ ...system, foreign: !tried }),
    });
  } finally {
    kernel.close();
    host.close();
  }
}

async function typicalMachine(cpu: string, options: SystemOptions): Promise<Inspection> {
  if (options.root !== undefined || options.simulate !== undefined) {
    const other = options.root === undefined ? "a simulated machine" : "a root folder";
    throw badInput(`Both a CPU key and ${other} are given.`, "Choose one.");
  }
  if (options.access !== undefined && wantsDirect(options)) {
    throw badInput(
      "Direct access depends on what a machine's registers hold, and a CPU key has none.",
      "Try a simulated machine, such as --simulate skx16.",
    );
  }
  const machine = (await import("../machine/machine-for-cpu.js")).machineForCpu(cpu);
  return {
    label: labelOf(`A typical ${machine.modelName} machine`, machine.cpuKey, false, false),
    context: { machine, eventPath: eventPathOf(options) },
    probe: () => undefined,
    sensorsFor: await sensorsOf({ machine }),
  };
}

async function sensorsOf(scope: SensorScope): Promise<Inspection["sensorsFor"]> {
  const { SensorFinder } = await import("../sources/sensors/find-sensors.js");
  return (target) => new SensorFinder({ ...scope, target });
}

function labelOf(
  name: string,
  cpuKey: string | null,
  simulated: boolean,
  tried: boolean,
): MachineLabel {
  return { schema: 1, simulated, cpuKey, machine: cpuKey ? `${name} (${cpuKey})` : name, tried };
}
