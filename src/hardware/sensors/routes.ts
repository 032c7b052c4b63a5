import type { SensorName } from "./quantities.js";

// Sources: Linux arch/x86/events (rapl.c, msr.c, intel/uncore_snbep.c) and drivers/powercap.

/** Events of the kernel, or of direct access, whose sum is the quantity. */
export interface EventRoute {
  readonly via: "events";
  readonly events: readonly string[];
  /** What a count is worth. Default: what the kernel says, to which nothing is ever added. */
  readonly scale?: number;
  /** The counter can wrap in this time, and Linux looks at it only once a minute. */
  readonly wrapNs?: number;
}

export interface MsrRoute {
  readonly via: "msr";
  /** A package's register exists once for each die, where there are several. */
  readonly scope: "cpu" | "package";
  readonly address: number;
  readonly shift?: number;
  /** A counter with fewer than 64 wraps. */
  readonly bits: number;
  /** A number, or the lowest and the number of bits of an MSR that hold n, for 2^-n. Default: 1. */
  readonly scale?:
    | number
    | { readonly address: number; readonly shift: number; readonly bits: number };
  /** The most that a counter gains in a second, in its unit. It tells how often to read. */
  readonly topRate?: number;
  /** It never stands still, so one that reads 0 is not there. */
  readonly restless?: boolean;
  /** The value is the reading's distance below bits 23:16 of this MSR. */
  readonly below?: number;
}

/** The free-running counters of the I/O stacks: one MSR for each port of each stack. */
export interface PortRoute {
  readonly via: "ports";
  /** The address of each stack's port 0. */
  readonly stacks: readonly number[];
  readonly ports: number;
  readonly bits: number;
  readonly scale: number;
}

/** A free-running counter in the memory-mapped window of each memory controller. */
export interface ControllerRoute {
  readonly via: "controllers";
  readonly offset: number;
  readonly scale: number;
}

/** One way to get at a quantity. `cpus` matches the CPU keys for which it holds. */
export type Route = { readonly cpus?: RegExp } & (
  | EventRoute
  | MsrRoute
  | PortRoute
  | ControllerRoute
  | { readonly via: "powercap"; readonly zone: string }
  | { readonly via: "hwmon" }
  | { readonly via: "flags" }
  /** The first of these files that a port has counts its data, in 4-byte words. */
  | { readonly via: "infiniband"; readonly files: readonly string[] }
);

const x86 = /^\w+-\d+-/;
const intel = /^GenuineIntel-6-/;
/** Silvermont and Airmont give their energy unit in another way. */
const intelRapl = /^GenuineIntel-6-(?!37|4A|4C|5A)/;
const zen = /^AuthenticAMD-(23|25|26)-/;
const fixedDramUnit = /^GenuineIntel-6-(3F|4F|56|55|6A|6C|57|85)\b/;
const generalDramUnit = /^GenuineIntel-6-(?!37|4A|4C|5A|3F|4F|56|55|6A|6C|57|85)/;
const toCascadeLake = /^GenuineIntel-6-(2D|3E|3F|4F|56|55)\b/;
const skylakeSp = /^GenuineIntel-6-55\b/;
const iceLakeSp = /^GenuineIntel-6-6[AC]\b/;
const fromIceLakeSp = /^GenuineIntel-6-(6A|6C|8F|CF|AD|AE)\b/;
const fromSapphireRapids = /^GenuineIntel-6-(8F|CF|AD|AE)\b/;

/** More than any package or its memory draws. */
export const topWatts = 1000;
/** More than a PCIe 4 port with 16 lanes moves in a second. */
export const topPortBytes = 40e9;

const event = (spelling: string, cpus?: RegExp, scale?: number): Route => ({
  via: "events",
  events: [spelling],
  cpus,
  scale,
});

const energyZone = (domain: string, zone: string): Route[] => [
  event(`power/energy-${domain}/`),
  { via: "powercap", zone },
];

const energy = {
  via: "msr",
  scope: "package",
  bits: 32,
  topRate: topWatts,
  restless: true,
} as const;
const energyUnit = (address: number): MsrRoute["scale"] => ({ address, shift: 8, bits: 5 });

const clock = (name: string, address: number): Route[] => [
  event(`msr/${name}/`),
  { via: "msr", cpus: x86, scope: "cpu", address, bits: 64, restless: true },
];

const portEvents = (direction: string, ports: number): string[] =>
  Array.from(
    { length: ports },
    (_, port) => `uncore_iio_free_running/bw_${direction}_port${port}/`,
  );

function skylakePorts(direction: string, first: number): Route[] {
  const stacks = Array.from({ length: 6 }, (_, stack) => first + 0x10 * stack);
  const [cpus, bits, scale] = [skylakeSp, 36, 4];
  const wrapNs = ((2 ** bits * scale) / topPortBytes) * 1e9;
  return [
    { via: "events", cpus, events: portEvents(direction, 4), scale, wrapNs },
    { via: "ports", cpus, stacks, ports: 4, bits, scale },
  ];
}

const iceLakeMemory = (alias: string, offset: number, scale: number): Route[] => [
  event(`uncore_imc_free_running/${alias}/`, iceLakeSp, scale),
  { via: "controllers", cpus: iceLakeSp, offset, scale },
];

/** Old drivers keep their 64-bit counters apart, and Omni-Path has counters of its own. */
const fabric = (counter: string, words: string): Route => ({
  via: "infiniband",
  files: [`counters_ext/${counter}_64`, `counters/${counter}`, `hw_counters/${words}`],
});

/** Each quantity's sources, the least privileged first. */
export const routes: Readonly<Record<SensorName, readonly Route[]>> = {
  "energy-pkg": [
    ...energyZone("pkg", "package"),
    { ...energy, cpus: intelRapl, address: 0x611, scale: energyUnit(0x606) },
    { ...energy, cpus: zen, address: 0xc001029b, scale: energyUnit(0xc0010299) },
  ],
  "energy-ram": [
    ...energyZone("ram", "dram"),
    { ...energy, cpus: fixedDramUnit, address: 0x619, scale: 2 ** -16 },
    { ...energy, cpus: generalDramUnit, address: 0x619, scale: energyUnit(0x606) },
  ],
  "energy-cores": energyZone("cores", "core"),
  "energy-gpu": energyZone("gpu", "uncore"),
  "energy-psys": energyZone("psys", "psys"),
  "throttled-time": [
    {
      via: "msr",
      cpus: intelRapl,
      scope: "package",
      address: 0x613,
      bits: 32,
      scale: { address: 0x606, shift: 16, bits: 4 },
      topRate: 1,
    },
  ],
  "package-temp": [
    { via: "hwmon" },
    { via: "msr", cpus: intel, scope: "package", address: 0x1b1, shift: 16, bits: 7, below: 0x1a2 },
  ],
  "thermal-status": [{ via: "flags" }],
  "core-limit-reasons": [{ via: "flags" }],
  "ring-limit-reasons": [{ via: "flags" }],
  tsc: clock("tsc", 0x10),
  aperf: clock("aperf", 0xe8),
  mperf: clock("mperf", 0xe7),
  smi: [
    event("msr/smi/", intel),
    { via: "msr", cpus: intel, scope: "package", address: 0x34, bits: 32, topRate: 1e5 },
  ],
  "uncore-clock": [
    event("uncore_ubox/event=0xff/", toCascadeLake),
    event("uncore_ubox/event=0xff/", iceLakeSp),
    event("UNC_CHA_CLOCKTICKS:one_unit", fromSapphireRapids),
    event("UNC_CLOCK.SOCKET", /^GenuineIntel-6-(3C|45|46|4E|5E|8E|9E|A5|A6|97|9A|B7|BA|BF)\b/),
  ],
  "dram-clock": [
    event("uncore_imc/event=0xff/", toCascadeLake),
    ...iceLakeMemory("dclk", 0x22b0, 1),
    // From Ice Lake-SP on, a channel's fixed counter runs at half this rate.
    event("UNC_M_CLOCKTICKS", fromIceLakeSp),
    event("umc_mem_clk", zen),
  ],
  "dram-read-bytes": iceLakeMemory("read", 0x2290, 64),
  "dram-write-bytes": iceLakeMemory("write", 0x2298, 64),
  "pmem-read-bytes": iceLakeMemory("ddrt_read", 0x22a0, 64),
  "pmem-write-bytes": iceLakeMemory("ddrt_write", 0x22a8, 64),
  "io-read-bytes": [
    ...skylakePorts("out", 0xb04),
    // Later stacks count only inbound data by themselves. This counts memory reads on all ports.
    event("uncore_iio/event=0x83,umask=0x4,ch_mask=0xff,fc_mask=0x7/", fromIceLakeSp, 4),
  ],
  "io-write-bytes": [
    ...skylakePorts("in", 0xb00),
    { via: "events", cpus: fromIceLakeSp, events: portEvents("in", 8), scale: 32 },
    {
      via: "ports",
      cpus: iceLakeSp,
      stacks: [0xaa0, 0xab0, 0xac0, 0xb30, 0xb40, 0xb50],
      ports: 8,
      bits: 48,
      scale: 32,
    },
  ],
  "fabric-receive-bytes": [fabric("port_rcv_data", "RxWords")],
  "fabric-transmit-bytes": [fabric("port_xmit_data", "TxWords")],
};
