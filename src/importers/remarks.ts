import { formatCpuList, parseCpuList } from "../bits/cpu-list.js";
import type { Cpu } from "../model/machine.js";
import type { RunHeader } from "../model/run.js";
import { cpuAt } from "./topology.js";

// Other tools' formats have no place for the processor, the topology or the fact that a run was
// simulated. pmukit writes them as comments, which those tools pass over and which it reads back.

/** The comments for a run, without their marks. That it was simulated is always said. */
export function remarksOn(
  { simulated, topology, imported }: RunHeader,
  describe: boolean,
): string[] {
  const label = simulated === undefined ? [] : [`pmukit simulated ${simulated}`];
  // What was only assumed about an imported file must not come back as a fact.
  if (imported || !describe) return label;
  const cores = new Map<number, Cpu[]>();
  for (const cpu of topology.cpus) cores.set(cpu.core, [...(cores.get(cpu.core) ?? []), cpu]);
  const places = [...cores.values()].map(
    (cpus) => `${cpus[0]?.socket ?? 0}:${formatCpuList(cpus.map(({ cpu }) => cpu))}`,
  );
  const model = topology.cpuKey === null ? [] : [`pmukit cpu ${topology.cpuKey}`];
  return [...label, ...model, `pmukit cores ${places.join(" ")}`];
}

/** What such comments have said. */
export class Remarks {
  simulated: string | undefined;
  cpuKey: string | undefined;
  cpus: Cpu[] | undefined;

  read(comment: string): void {
    const [, subject, text = ""] = /^\s*pmukit (\w+) (.*)$/.exec(comment) ?? [];
    if (subject === "simulated") this.simulated = text;
    if (subject === "cpu") this.cpuKey = text;
    if (subject !== "cores") return;
    const cpus = text.split(" ", 8192).flatMap((core) => {
      const [, socket, list = ""] = /^(\d{1,4}):(.{1,40})$/.exec(core) ?? [];
      const threads = parseCpuList(list)?.slice(0, 8) ?? [];
      return threads.map((cpu) => cpuAt(cpu, Number(socket), threads[0]));
    });
    this.cpus = cpus.sort((a, b) => a.cpu - b.cpu);
  }
}
