import { type MachineDescription, toDescription } from "../machine/describe.js";
import { checkOptions, systemShapes } from "./check-options.js";
import type { SystemOptions } from "./options.js";
import { openSystemWithAccess } from "./system.js";

/** The machine's processor, topology and counting units: what `pmukit machine --json` prints. */
export async function describeMachine(options: SystemOptions = {}): Promise<MachineDescription> {
  checkOptions(options, systemShapes);
  const { host, machine } = await openSystemWithAccess(options);
  try {
    return toDescription(machine, host.simulation !== undefined);
  } finally {
    host.close();
  }
}
