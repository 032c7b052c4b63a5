import type { Processor } from "../processor.js";
import { idleStates, power, skylakeMsr } from "../system-pmus.js";
import { goldenCoveClient, gracemont } from "./cores.js";
import { clientControl } from "./haswell-client.js";
import { cacheLines, freeRunning, selector, two } from "./uncore.js";

export const alderLake: Processor = {
  name: "Alder Lake",
  keys: /^GenuineIntel-6-(97|9A)-.$/,
  typicalKey: "GenuineIntel-6-97-2",
  sockets: 1,
  cores: () => ({
    cpu_core: { ...goldenCoveClient(), kind: "performance", count: 8 },
    cpu_atom: { ...gracemont(), kind: "efficiency", count: 8 },
  }),
  msr: skylakeMsr,
  units: () => ({
    power: power("cores", "pkg", "gpu", "psys"),
    ...idleStates(["c1", "c6", "c7"], ["c2", "c3", "c6", "c8", "c10"]),
    uncore_arb: { boxes: 2, counters: two, formats: clientControl },
    uncore_cbox: {
      boxes: 10,
      counters: two,
      formats: { ...selector, edge: "config:18", inv: "config:23", threshold: "config:24-29" },
    },
    uncore_clock: {
      counters: { general: 0, fixed: [0] },
      formats: { event: "config:0-7" },
      aliases: { clockticks: "event=0xff" },
    },
    uncore_imc: {
      boxes: 2,
      channelsPerController: 1,
      counters: { general: 5, fixed: [] },
      formats: { event: "config:0-7", chmask: "config:8-11", edge: "config:18" },
    },
    uncore_imc_free_running: freeRunning(2, {
      data_total: cacheLines("event=0xff,umask=0x10"),
      data_read: cacheLines("event=0xff,umask=0x20"),
      data_write: cacheLines("event=0xff,umask=0x30"),
    }),
  }),
};

export const raptorLake: Processor = {
  ...alderLake,
  name: "Raptor Lake",
  keys: /^GenuineIntel-6-(B7|BA|BF)-.$/,
  typicalKey: "GenuineIntel-6-B7-1",
};
