import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import fc from "fast-check";
import { describe, it } from "vitest";
import { scratch } from "../support/scratch.js";
import { effort } from "./effort.js";
import { count, fuzz, mangled, reshaped, run, runPcmRaw } from "./fuzzer.js";

// Lists in the vendors' formats, small enough that most edits hit an entry that is used.

const core = { EventName: "A.B", EventCode: "0xB7, 0xBB", UMask: "0x01", Counter: "0,1,2,3" };
const offcore = { ...core, MSRIndex: "0x1a6,0x1a7", MSRValue: "0x10001", CounterHTOff: "0,1" };
const uncore = {
  EventName: "UNC_X.Y",
  Unit: "CHA",
  EventCode: "0x35",
  UMask: "0x21",
  Counter: "0",
};
const aliases = (...names: string[]) => names.map((Name, at) => ({ Name, Alias: "abc"[at] }));

const perfmon = {
  "core.json": { Events: [offcore, { ...core, EventName: "A.C", UMask: "0x2", CounterMask: "1" }] },
  "uncore.json": { Events: [{ ...uncore, Filter: "Filter1", FILTER_VALUE: "0x40433" }] },
  "matrix.json": [
    { MATRIX_REQUEST: "RD", MATRIX_RESPONSE: "Null", MATRIX_VALUE: "0x0001" },
    { MATRIX_REQUEST: "Null", MATRIX_RESPONSE: "ANY", MATRIX_VALUE: "0x000001" },
  ],
  "latency.json": { Data: { "A.C": { MEAN: 4.5 } } },
  "metrics.json": {
    Metrics: [
      {
        ...{
          MetricName: "one",
          Category: "TMA",
          MetricGroup: "TmaL1;mine",
          UnitOfMeasure: "percent",
        },
        Events: aliases("A.B", "A.C:retire_latency", "UNC_X.Y:one_unit"),
        Constants: [{ Name: "SOCKET_COUNT", Alias: "n" }],
        Formula: "100 * a * b / (c + n)",
      },
      {
        ...{ MetricName: "two", ParentCategory: "one", MetricGroup: "mine" },
        ...{ Events: aliases("A.C:c2"), Formula: "a", ResolutionLevels: "CORE" },
      },
    ],
  },
};

const pmuEvents = {
  "x86/standard.json": [{ ...core, EventName: "A.C", UMask: "0x2" }],
  "x86/skx/events.json": [offcore, { ArchStdEvent: "A.C" }, { ...uncore, ScaleUnit: "64Bytes" }],
  "x86/skx/metrics.json": [
    {
      MetricName: "one",
      MetricExpr: "A.B / two",
      MetricGroup: "TopdownL1;mine",
      ScaleUnit: "100%",
    },
    {
      MetricName: "two",
      MetricExpr: "cpu@A.C\\,cmask\\=1@ + UNC_X.Y / source_count(UNC_X.Y) * #num_packages",
      MetricGroup: "one_group",
    },
  ],
};

const types = {
  core: "core",
  uncore: "uncore",
  matrix: "offcore",
  latency: "retire latency",
  metrics: "metrics",
};
const intelRows = Object.entries(types).map(
  ([name, type]) => `GenuineIntel-6-55-[0-4],V1,/${name}.json,${type},\n`,
);

const vendors = [
  {
    name: "Intel's",
    lists: perfmon as object,
    mapfile: [
      "mapfile.csv",
      `Family-model,Version,Filename,EventType,Core Role Name\n${intelRows.join("")}`,
    ],
    events: "A.B,A:0x3,UNC_X.Y,OFFCORE_RESPONSE.RD.ANY",
  },
  {
    name: "Linux's",
    lists: pmuEvents,
    mapfile: ["x86/mapfile.csv", "GenuineIntel-6-(4E|5[[:xdigit:]]),v1,skx,core\n"],
    events: "A.B,A.C,UNC_X.Y",
  },
] as const;

const keys =
  `Unit Counter CounterType CounterMask ScaleUnit Filter MSRIndex UMaskExt ExtSel PortMask
  ConfigCode TakenAlone ArchStdEvent EventName MetricName MetricExpr MetricConstraint Constants
  ParentCategory BriefDescription`.split(/\s+/);
const texts =
  `one two A.B UNC_X.Y FREERUN FIXED iMC cpu_core config1=0x1 event=1,event=2 0x3f6 1e999x
  0,63,64 NO_GROUP_EVENTS TSC`.split(/\s+/);

const folder = join(scratch(), "lists");

describe.each(vendors)("$name lists", ({ name, lists, mapfile, events }) => {
  const at = ["--event-path", folder, "--cpu", "GenuineIntel-6-55-4"];
  const selection = { eventPath: folder, events: [events], metrics: ["one", "two"] };
  const uses = [
    () => count(selection),
    () => count({ ...selection, access: "direct" }),
    () => run(["explain", ...at, "-C", "0", "-e", events, "-m", "mine"]),
    () => run(["list", ...at, "one"]),
    () => runPcmRaw(["-ep", folder, "-e", "A.B", "-e", "UNC_X.Y"]),
  ];

  function install(content: object, rows: string) {
    rmSync(folder, { recursive: true, force: true });
    const files = Object.entries(content).map(([path, list]) => [path, JSON.stringify(list) ?? ""]);
    for (const [path, text] of [...files, [mapfile[0], rows]] as [string, string][]) {
      mkdirSync(dirname(join(folder, path)), { recursive: true });
      writeFileSync(join(folder, path), text);
    }
  }

  it("serve every use as they are", async () => {
    install(lists, mapfile[1]);
    for (const use of uses) await use();
  });

  const use = fc.constantFrom(0, 0, 0, 1, 1, 2, 2, 2, 3, 4);

  it("are used or refused with any fields", () =>
    fuzz(
      `${name} lists`,
      effort(15, 1500),
      fc.tuple(reshaped(lists, keys, texts), use),
      (input) => {
        install(input[0], mapfile[1]);
        return uses[input[1]]!();
      },
    ));

  it("are used or refused with any edit of the mapfile", () =>
    fuzz(`${name} mapfiles`, effort(10, 300), fc.tuple(mangled(mapfile[1]), use), (input) => {
      install(lists, input[0]);
      return uses[input[1]]!();
    }));
});
