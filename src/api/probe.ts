import type { Host, PerfAttr, PerfScope } from "../host/host.js";
import type { Encoding } from "../model/event.js";
import type { Machine } from "../model/machine.js";
import type { Absence } from "../model/value.js";
import { attrKey } from "../plan/want.js";
import { openEvent } from "../sources/perf/open-event.js";
import { explainRefusal } from "../sources/perf/refusal.js";

/** Asks the kernel whether it would count an event, in the way that needs the least privilege. */
export class KernelProbe {
  readonly #system: { readonly host: Host; readonly machine: Machine };
  readonly #answers = new Map<string, Absence | undefined>();
  /** One event of each family stays open: a driver's first open and last close are slow. */
  readonly #kept = new Map<string, number>();

  constructor(system: { readonly host: Host; readonly machine: Machine }) {
    this.#system = system;
  }

  refusalOf(encoding: Encoding): Absence | undefined {
    // A sensor was tried when it was found.
    if (encoding.wiring) return undefined;
    // Closing a tracepoint takes tens of milliseconds, so the first one answers for all.
    const key = encoding.family === "tracepoint" ? encoding.family : attrKey(encoding);
    if (!this.#answers.has(key)) this.#answers.set(key, this.#try(encoding));
    return this.#answers.get(key);
  }

  close(): void {
    for (const handle of this.#kept.values()) this.#system.host.perf.close(handle);
    this.#kept.clear();
  }

  #try(encoding: Encoding): Absence | undefined {
    // A top-down share opens only in a group, and wherever its leader does.
    if (encoding.constraint.leader) return this.refusalOf(encoding.constraint.leader);
    const pmu = this.#system.machine.pmus.find(({ name }) => name === encoding.pmus[0]);
    const { type = pmu?.type ?? 0, config, config1, config2, config3 = 0n, modifiers } = encoding;
    const attr: PerfAttr = {
      ...modifiers,
      type,
      config,
      config1,
      config2,
      config3,
      disabled: true,
    };
    const scope: PerfScope =
      pmu?.role === "uncore" ? { pid: -1, cpu: pmu.cpus?.[0] ?? 0 } : { pid: 0, cpu: -1 };
    const opening = openEvent(this.#system, attr, scope);
    if ("errno" in opening) return explainRefusal(this.#system, opening.errno, opening.attr, scope);
    if (this.#kept.has(encoding.family)) this.#system.host.perf.close(opening.handle);
    else this.#kept.set(encoding.family, opening.handle);
    return undefined;
  }
}
