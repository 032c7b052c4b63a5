import { runRounds } from "../rounds.js";
import { type Row, ratioRow } from "../row.js";
import { cpuMsOf } from "../watch.js";
import type { Workshop } from "../workshop.js";

/** The CPU time of one whole pmukit command against that of Node running nothing. */
export async function startUp(line: string, atMost: number, workshop: Workshop): Promise<Row[]> {
  const commands = {
    pmukit: [...workshop.pmukit, ...line.split(" ")],
    bare: workshop.bareNode,
  } as const;
  // The first round only fills the page cache.
  const [, ...rounds] = await runRounds(1 + workshop.rounds(30), ["pmukit", "bare"], (name) =>
    cpuMsOf(commands[name], workshop),
  );
  const pairs = rounds.map(({ pmukit, bare }) => [pmukit, bare] as const);
  return [
    ratioRow({ measure: `CPU of \`${line}\``, unit: "ms", peer: "bare Node", pairs, atMost }),
  ];
}
