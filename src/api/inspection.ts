import { badInput } from "../errors/pmu-error.js";
import type { Probe } from "../plan/entries.js";
import type { MachineLabel } from "../plan/listing.js";
import type { RequestContext } from "../plan/request.js";
import type { SystemOptions } from "./options.js";
import { KernelProbe } from "./probe.js";
import { eventPathOf, openSystem } from "./system.js";

/** A machine that is asked about, not measured. */
export interface Inspection {
  readonly label: MachineLabel;
  readonly context: RequestContext;
  readonly probe: Probe;
}

/** Runs `ask` on the system that the options name, or on a typical machine with their `cpu`. */
export async function inspect<Answer>(
  options: SystemOptions & { readonly cpu?: string | undefined },
  ask: (inspection: Inspection) => Answer,
): Promise<Answer> {
  if (options.cpu !== undefined) return ask(await typicalMachine(options.cpu, options));
  const system = await openSystem(options);
  const { host, machine, eventPath } = system;
  const kernel = new KernelProbe(system);
  // A root folder may describe another machine, whose PMU numbers mean something else here.
  const tried = host.simulation !== undefined || !host.files.root;
  const name = host.simulation?.name ?? machine.modelName ?? machine.arch;
  try {
    return ask({
      label: labelOf(name, machine.cpuKey, host.simulation !== undefined, tried),
      context: { machine, files: host.files, eventPath },
      probe: (encoding) => (tried ? kernel.refusalOf(encoding) : undefined),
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
  const machine = (await import("../machine/machine-for-cpu.js")).machineForCpu(cpu);
  return {
    label: labelOf(`A typical ${machine.modelName} machine`, machine.cpuKey, false, false),
    context: { machine, eventPath: eventPathOf(options) },
    probe: () => undefined,
  };
}

function labelOf(
  name: string,
  cpuKey: string | null,
  simulated: boolean,
  tried: boolean,
): MachineLabel {
  return { schema: 1, simulated, cpuKey, machine: cpuKey ? `${name} (${cpuKey})` : name, tried };
}
