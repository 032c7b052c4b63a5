import type { Host } from "../host/host.js";
import type { Machine } from "../model/machine.js";
import type { DirectAccess } from "../sources/direct/direct-access.js";
import type { Drivers } from "../sources/source.js";

/** A machine, and the way to reach it. */
export interface System {
  readonly host: Host;
  readonly machine: Machine;
  /** The folder with vendors' lists, if the user named one. */
  readonly eventPath?: string | undefined;
  /** The drivers that the plan needs beside perf events, once they have been loaded. */
  readonly drivers?: Drivers;
  /** Set with `--access direct`. */
  readonly direct?: DirectAccess;
  /** A simulated machine whose clock a test moves, instead of following real time. */
  readonly stepped?: boolean;
}
