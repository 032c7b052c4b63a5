import type { SchemaElement } from "hyparquet-writer";
import { allLevels } from "../analysis/levels.js";
import { intervals, type ReadOptions } from "../analysis/read-run.js";
import type { Interval, Row } from "../analysis/summary.js";
import { version } from "../assets/version.js";
import type { Level } from "../model/place.js";
import type { Run, RunEntry, RunHeader } from "../model/run.js";

/** One row group is held in memory at a time. */
const rowsInGroup = 50_000;

type Storage = Pick<SchemaElement, "type" | "converted_type" | "logical_type">;

const stored = {
  text: { type: "BYTE_ARRAY", converted_type: "UTF8" },
  integer: { type: "INT32" },
  unsigned: { type: "INT64", converted_type: "UINT_64" },
  real: { type: "DOUBLE" },
  yesNo: { type: "BOOLEAN" },
  instant: {
    type: "INT64",
    converted_type: "TIMESTAMP_MICROS",
    logical_type: { type: "TIMESTAMP", isAdjustedToUTC: true, unit: "MICROS" },
  },
} as const satisfies Record<string, Storage>;

const namedLevels: readonly Level[] = ["kind", "unit", "cgroup", "region"];

interface Moment extends Interval {
  readonly timestamp: bigint;
}

type Column = readonly [name: string, Storage, cell: (row: Row, moment: Moment) => unknown];

/** docs/results.md describes them. */
function columnsOf({ hostname, simulated }: RunHeader): Column[] {
  const place = (level: Level): Column => [
    level === "unit" ? "uncore_unit" : level,
    namedLevels.includes(level) ? stored.text : stored.integer,
    ({ where }) => where[level],
  ];
  return [
    ["timestamp", stored.instant, (_, { timestamp }) => timestamp],
    ["time", stored.real, (_, { time }) => time],
    ["seconds", stored.real, (_, { seconds }) => seconds],
    ["name", stored.text, ({ name }) => name],
    ["host", stored.text, ({ where }) => where.host ?? hostname],
    ...allLevels()
      .filter((level) => level !== "host")
      .map(place),
    ["value", stored.real, ({ value }) => value],
    ["count", stored.unsigned, ({ count }) => (fitsUnsigned(count) ? count : undefined)],
    ["unit", stored.text, ({ unit }) => unit],
    ["status", stored.text, ({ status }) => status],
    ["coverage", stored.real, ({ coverage }) => coverage],
    ["reason", stored.text, ({ reason }) => reason],
    ["flags", stored.text, ({ flags }) => flags?.join(" ")],
    ["simulated", stored.yesNo, () => simulated !== undefined],
  ];
}

const fitsUnsigned = (count = -1n): boolean => count === BigInt.asUintN(64, count);

/** The run's intervals, each with the wall clock at its end, in microseconds. */
async function* moments(run: Run, options: ReadOptions): AsyncIterable<Moment> {
  const { header } = run;
  let firstNs: number | undefined;
  async function* entries(...hint: Parameters<Run["entries"]>): AsyncIterable<RunEntry> {
    for await (const entry of run.entries(...hint)) {
      if (entry.type === "frame") firstNs ??= entry.frame.timeNs;
      yield entry;
    }
  }
  for await (const interval of intervals({ header, entries }, options)) {
    const micros = header.startedAtMs * 1e3 + (firstNs ?? 0) / 1e3 + interval.time * 1e6;
    yield { ...interval, timestamp: BigInt(Math.round(micros)) };
  }
}

/** A run as the bytes of a Parquet file, a row group at a time: a row for each value of each interval. */
export function encodeParquet(run: Run, options: ReadOptions = {}): AsyncIterable<Uint8Array> {
  return encode(columnsOf(run.header), moments(run, options));
}

/** One host's part of a data set. Its folder names the host, and Spark would refuse a second column. */
export function encodePartition(
  header: RunHeader,
  rows: AsyncIterable<Interval>,
): AsyncIterable<Uint8Array> {
  async function* stamped(): AsyncIterable<Moment> {
    for await (const interval of rows) {
      const micros = header.startedAtMs * 1e3 + interval.time * 1e6;
      yield { ...interval, timestamp: BigInt(Math.round(micros)) };
    }
  }
  return encode(
    columnsOf(header).filter(([name]) => name !== "host"),
    stamped(),
  );
}

async function* encode(
  columns: readonly Column[],
  all: AsyncIterable<Moment>,
): AsyncIterable<Uint8Array> {
  const { ByteWriter, ParquetWriter } = await import("hyparquet-writer");
  const writer = new ByteWriter();
  const file = new ParquetWriter({
    writer,
    createdBy: `pmukit version ${version}`,
    schema: [
      { name: "root", num_children: columns.length },
      ...columns.map(([name, storage]) => ({
        name,
        ...storage,
        repetition_type: "OPTIONAL" as const,
      })),
    ],
  });
  const group: [Row, Moment][] = [];

  async function takeGroup(last: boolean): Promise<Uint8Array> {
    const rows = group.splice(0);
    const columnData = columns.map(([name, , cell]) => ({
      name,
      data: rows.map(([row, moment]) => cell(row, moment) ?? null),
      offsetIndex: false,
    }));
    await file.write({ columnData, rowGroupSize: rowsInGroup });
    if (last) await file.finish();
    const bytes = writer.getBytes().slice();
    // Its `offset` goes on counting, which is how the library's own file writer streams.
    writer.index = 0;
    return bytes;
  }

  for await (const moment of all) {
    for (const row of moment.values) {
      if (group.push([row, moment]) === rowsInGroup) yield await takeGroup(false);
    }
  }
  yield await takeGroup(true);
}
