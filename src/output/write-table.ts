import { formatCpuList } from "../bits/cpu-list.js";
import { listInWords } from "../errors/list-in-words.js";
import type { ExplainedWrite } from "../plan/explanation.js";
import { renderTable, type TableRow } from "./table.js";
import type { RenderOptions } from "./text.js";

/** Register writes for people to read. One that is the same on several targets takes one row. */
export async function writeTable(
  writes: readonly ExplainedWrite[],
  options: RenderOptions,
): Promise<string> {
  if (writes.length === 0) return "";
  const alike = new Map<string, { write: ExplainedWrite; targets: string[] }>();
  for (const write of writes) {
    const key = `${write.register} ${write.before} ${write.value}`;
    const entry = alike.get(key) ?? { write, targets: [] };
    entry.targets.push(write.target);
    alike.set(key, entry);
  }
  const rows = [...alike.values()].map(({ write, targets }): TableRow => {
    const { register, space, address, before, value } = write;
    const cpus = `CPU${targets.length > 1 ? "s" : ""} ${formatCpuList(targets.map(Number))}`;
    const where = space === "msr" ? cpus : listInWords(targets, 8);
    return [register, address, { text: before, style: "dim" }, value, where];
  });
  const columns = [
    { title: "register", gap: 2 },
    { title: "address", align: "right" },
    { title: "now", align: "right" },
    { title: "to write", align: "right" },
    { title: "on" },
  ] as const;
  return renderTable(columns, rows, options);
}
