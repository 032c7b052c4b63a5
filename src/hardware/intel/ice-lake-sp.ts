import type { PmuAlias } from "../../model/machine.js";
import type { Processor } from "../processor.js";
import { idleStates, skylakeMsr } from "../system-pmus.js";
import { sunnyCove } from "./cores.js";
import { skylakeSp } from "./skylake-sp.js";
import { cacheLines, control, four, fourAndClock, freeRunning } from "./uncore.js";

export const iioControl = {
  ...control,
  thresh: "config:24-35",
  ch_mask: "config:36-47",
  fc_mask: "config:48-50",
};

export function inboundCounters(): Record<string, string | PmuAlias> {
  const aliases: Record<string, string | PmuAlias> = { ioclk: "event=0xff,umask=0x10" };
  for (let port = 0; port < 8; port++) {
    const terms = `event=0xff,umask=0x2${port}`;
    aliases[`bw_in_port${port}`] = { terms, scale: 2 ** -15, unit: "MiB" };
  }
  return aliases;
}

export const iceLakeSp: Processor = {
  name: "Ice Lake-SP",
  keys: /^GenuineIntel-6-6[AC]-.$/,
  typicalKey: "GenuineIntel-6-6A-6",
  sockets: 2,
  cores: () => ({ cpu: { ...sunnyCove(), count: 28 } }),
  msr: skylakeMsr,
  units: () => ({
    ...skylakeSp.units(),
    ...idleStates(["c1", "c6"], ["c2", "c6"]),
    uncore_cha: {
      boxes: 28,
      counters: four,
      formats: {
        ...control,
        umask: "config:8-15,32-57",
        tid_en: "config:19",
        filter_tid: "config1:0-9",
      },
    },
    uncore_iio: { boxes: 6, counters: four, formats: iioControl },
    uncore_iio_free_running: freeRunning(6, inboundCounters()),
    uncore_imc: {
      // The driver numbers three channels a controller, although the third is not wired.
      boxes: 12,
      channelsPerController: 3,
      counters: fourAndClock,
      formats: control,
      aliases: {
        cas_count_read: cacheLines("event=0x04,umask=0x0f"),
        cas_count_write: cacheLines("event=0x04,umask=0x30"),
        clockticks: "event=0x00,umask=0x00",
      },
    },
    uncore_imc_free_running: freeRunning(4, {
      dclk: "event=0xff,umask=0x10",
      read: cacheLines("event=0xff,umask=0x20"),
      write: cacheLines("event=0xff,umask=0x21"),
      ddrt_read: cacheLines("event=0xff,umask=0x30"),
      ddrt_write: cacheLines("event=0xff,umask=0x31"),
    }),
    uncore_m2m: { boxes: 4, counters: four, formats: { ...control, umask: "config:8-15,32-39" } },
    uncore_m2pcie: { boxes: 6, counters: four, formats: control },
    uncore_m3upi: { boxes: 3, counters: four, formats: control },
    uncore_upi: { boxes: 3, counters: four, formats: { ...control, umask: "config:8-15,32-55" } },
  }),
};
