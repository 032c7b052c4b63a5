import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { describeWith, shared, sharedData } from "../support/needs.js";
import { bench, on, wholeCpu } from "./bench.js";

const traceFile = (trace: string, file: string) =>
  readFileSync(shared("data", "traces", trace, file), "utf8");

/** What pcm-raw printed for an event in its first interval: a number for each CPU or unit. */
function printed(trace: string, label: string) {
  const rows = traceFile(trace, "output.csv")
    .split("\n")
    .map((line) => line.split(","));
  return rows
    .find((row) => row[2] === label)!
    .slice(5)
    .filter(Boolean)
    .map(BigInt);
}

type Request = Record<string, number | bigint | [config: number, more: object]>;

const torFilter = { config1: 0x40433n << 32n };
const cases: [trace: string, machine: string, family: string, Request][] = [
  [
    "skx-core-modifiers",
    "skx16",
    "cpu",
    {
      "INST_RETIRED.ANY:USER": [0xc0, { excludeKernel: true }],
      "CPU_CLK_UNHALTED.THREAD:SUP": [0x3c, { excludeUser: true }],
      "UOPS_ISSUED.ANY:c1:i1": 0x180010e,
      "BR_INST_RETIRED.ALL_BRANCHES:SUP": [0xc4, { excludeUser: true }],
      "L2_RQSTS.MISS:u0x21:USER": [0x2124, { excludeKernel: true }],
      "CPU_CLK_UNHALTED.THREAD_P:c2:e1": 0x204003c,
    },
  ],
  // The kernel moves the second mask to the other register and event code, as pcm-raw does.
  [
    "skx-offcore-raw",
    "skx16",
    "cpu",
    { OCR0: [0x1b7, { config1: 0x3fbc000001n }], OCR1: [0x1b7, { config1: 0x3f803c0002n }] },
  ],
  [
    "skx-frontend-latency",
    "skx16",
    "cpu",
    {
      "FRONTEND_RETIRED.DSB_MISS": [0x1c6, { config1: 0x11n }],
      "MEM_TRANS_RETIRED.LOAD_LATENCY_GT_32": [0x1cd, { config1: 32n }],
    },
  ],
  ["skx-cha-raw-filters", "skx16", "uncore_cha", { TOR_INS_DRD: [0x2135, torFilter], CLK: 0 }],
  [
    "skx-imc",
    "skx16",
    "uncore_imc",
    {
      DRAM_CLOCKS: 0xff,
      "UNC_M_CAS_COUNT.RD": 0x304,
      "UNC_M_CAS_COUNT.WR": 0xc04,
      PRE_MISS: 0x102,
    },
  ],
  ["skx-m2m", "skx16", "uncore_m2m", { IMC_READS: 0x437 }],
  ["skx-upi", "skx16", "uncore_upi", { "UNC_UPI_TxL_FLITS.ALL_DATA": 0xf02, CLK: 1 }],
  ["skx-m3upi", "skx16", "uncore_m3upi", { RAW: 0x140 }],
  [
    "skx-pcu",
    "skx16",
    "uncore_pcu",
    { BAND0: [0xb, { config1: 0x1e140an }], UNC_P_FREQ_MAX_POWER_CYCLES: 5 },
  ],
  ["skx-ubox", "skx16", "uncore_ubox", { UncoreClocks: 0xff, IPI: 0x442 }],
  ["skx-iio", "skx16", "uncore_iio", { WR_PART1: 0x702000000183n }],
  ["skx-irp", "skx16", "uncore_irp", { CLK: 1, WR_PREF: 0x811 }],
  [
    "skx-wrap",
    "skx16+fast",
    "cpu",
    { InstructionsRetired: 0xc0, Cycles: 0x3c, RefCycles: 0x300, INST: 0xc0 },
  ],
  ["skx-wrap", "skx16+fast", "uncore_imc", { DCLK: 0xff }],
  [
    "hsx-core-raw",
    "hsx16",
    "cpu",
    { InstructionsRetired: 0xc0, Cycles: 0x3c, RefCycles: 0x300, INST: 0xc0, L2_MISS: 0x3f24 },
  ],
  [
    "hsx-cbo-filters",
    "hsx16",
    "uncore_cbox",
    { TOR_DRD: [0x135, { config1: 0x18200000_00fe0000n }], CLK: 0 },
  ],
  ["hsx-uncore", "hsx16", "uncore_imc", { CAS_RD: 0x304, DCLK: 0xff }],
  ["hsx-uncore", "hsx16", "uncore_ha", { HA_READS: 0x301 }],
  ["hsx-uncore", "hsx16", "uncore_qpi", { TX_DATA: 0x200 }],
  ["hsx-uncore", "hsx16", "uncore_pcu", { POWER_CYC: 5 }],
];

describeWith([sharedData], "the machines that count by formula", () => {
  it.each(cases)("give what pcm-raw printed in %s, on %s's %s", (trace, name, family, request) => {
    const { machine, group, runFor } = bench(name);
    const pmus = machine.pmus.filter((pmu) => pmu.family === family);
    const cpus = pmus[0]!.cpus ?? machine.cpus.map(({ cpu }) => cpu);
    const eventsOn = (pmu: string) =>
      Object.values(request).map((event) =>
        Array.isArray(event) ? on(pmu, ...event) : on(pmu, event),
      );
    const groups = cpus.flatMap((cpu) =>
      pmus.map((pmu) => group(eventsOn(pmu.name), wholeCpu(cpu))),
    );
    runFor(1);
    for (const [index, label] of Object.keys(request).entries()) {
      expect(
        groups.map(({ words }) => words()[3 + index]),
        label,
      ).toEqual(printed(trace, label));
    }
  });

  it("give what perf_counters read on the last CPU and channel of skx96", () => {
    const reads = traceFile("skx96-perf-counters", "reads.tsv")
      .split("\n")
      .map((line) => line.split("\t"));
    const afterTwoSeconds = (target: string, address: string) =>
      BigInt(
        reads.find((row) => row[1] === "2000" && row[3] === target && row[4] === address)![6]!,
      );
    const { group, runFor } = bench("skx96");
    const groups = [
      [on("msr", 1)],
      [on("power", 2), on("power", 3)],
      [on("uncore_imc_5", 0x304)],
      [on("uncore_iio_free_running_1", 0x21ff)],
    ].map((events) => group(events, wholeCpu(95)));
    runFor(2);
    expect(groups.flatMap(({ words }) => words().slice(3))).toEqual([
      afterTwoSeconds("95", "0xe8"),
      // The kernel's unit is 2^-32 J, and the registers' are 2^-14 J and 2^-16 J.
      afterTwoSeconds("95", "0x611") << 18n,
      afterTwoSeconds("95", "0x619") << 16n,
      afterTwoSeconds("ae:0d.2", "0xa0"),
      afterTwoSeconds("95", "0xb11"),
    ]);
  });
});
