import { mkdirSync, readdirSync, rmdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Cluster, Problem } from "../../analysis/cluster/cluster.js";
import { clusterIntervals } from "../../analysis/cluster/cluster-intervals.js";
import { fileError } from "../../errors/file-error.js";
import { badInput } from "../../errors/pmu-error.js";
import { groupBy } from "../../model/multimap.js";
import type { Level } from "../../model/place.js";
import { encodePartition } from "../../output/parquet.js";
import { fileSink } from "../sink.js";

const partName = "data.parquet";

/** Hive's convention, which DuckDB, Spark and Arrow share: the value is percent-encoded. */
function partitionOf(host: string): string {
  const encoded = (byte: number): string => `%${byte.toString(16).toUpperCase().padStart(2, "0")}`;
  return `host=${host.replace(/[^\w.-]+/g, (text) => [...Buffer.from(text)].map(encoded).join(""))}`;
}

/** Old partitions would be read along with the new. Nothing else is ever removed. */
function clearFolder(folder: string, overwrite: boolean): void {
  mkdirSync(folder, { recursive: true });
  const entries = readdirSync(folder, { withFileTypes: true });
  const isOurs = (name: string): boolean =>
    name.startsWith("host=") &&
    readdirSync(join(folder, name)).every((inner) => inner === partName);
  const stranger = entries.find((entry) => !entry.isDirectory() || !isOurs(entry.name));
  if (stranger) {
    const message = `${folder} holds ${stranger.name}, which is not part of an exported data set.`;
    throw badInput(message, "Name a new folder.");
  }
  if (entries.length > 0 && !overwrite) {
    throw badInput(`${folder} already holds a data set.`, "Name a new folder, or add --overwrite.");
  }
  for (const { name } of entries) {
    rmSync(join(folder, name, partName), { force: true });
    rmdirSync(join(folder, name));
  }
}

/** One Parquet file for each host, as `FOLDER/host=NAME/data.parquet`. */
export async function writeDataSet(
  cluster: Cluster,
  { folder, overwrite, per }: { folder: string; overwrite: boolean; per: Level | undefined },
  problems: Problem[],
): Promise<void> {
  const byHost = groupBy(cluster.members, ({ where }) => where.host);
  try {
    clearFolder(folder, overwrite);
    for (const [host, members] of byHost) {
      const partition = join(folder, partitionOf(host));
      mkdirSync(partition);
      const sink = fileSink(join(partition, partName), false);
      const rows = clusterIntervals({ ...cluster, members }, per, problems);
      for await (const bytes of encodePartition(cluster.header, rows)) sink.write(bytes);
      sink.close();
    }
  } catch (error) {
    throw fileError("write", folder, error);
  }
}
