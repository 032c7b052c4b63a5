import type { Processor, UnitTable } from "../processor.js";
import { intelMsr, power } from "../system-pmus.js";
import { haswell } from "./cores.js";
import { cboxControl, ivyBridgeEp } from "./ivy-bridge-ep.js";
import { pcu, qpiControl } from "./sandy-bridge-ep.js";
import { casCounts, control, four, fourAndClock, twoAndClock, uboxControl } from "./uncore.js";

const cbox = (): UnitTable => ({
  counters: four,
  formats: {
    ...cboxControl(),
    filter_tid: "config1:0-5",
    filter_link: "config1:6-8",
    filter_state: "config1:17-23",
  },
});

export const haswellEp: Processor = {
  name: "Haswell-EP",
  keys: /^GenuineIntel-6-3F-.$/,
  typicalKey: "GenuineIntel-6-3F-2",
  sockets: 2,
  cores: () => ({ cpu: { ...haswell(), count: 12 } }),
  msr: intelMsr,
  units: () => ({
    ...ivyBridgeEp.units(),
    power: power("pkg", "ram"),
    uncore_cbox: { ...cbox(), boxes: 12 },
    uncore_imc: {
      boxes: 8,
      channelsPerController: 4,
      counters: fourAndClock,
      formats: control,
      aliases: { ...casCounts, clockticks: "event=0x00,umask=0x00" },
    },
    uncore_pcu: pcu(),
    uncore_qpi: { boxes: 2, counters: four, formats: qpiControl() },
    uncore_sbox: { boxes: 4, counters: four, formats: { ...control, tid_en: "config:19" } },
    uncore_ubox: {
      counters: twoAndClock,
      formats: { ...uboxControl, filter_tid: "config1:0", filter_cid: "config1:5" },
    },
  }),
};

export const broadwellEp: Processor = {
  ...haswellEp,
  name: "Broadwell-EP",
  keys: /^GenuineIntel-6-4F-.$/,
  typicalKey: "GenuineIntel-6-4F-1",
  cores: () => ({ cpu: { ...haswell(), count: 14 } }),
  units: () => ({
    ...haswellEp.units(),
    uncore_cbox: { ...cbox(), boxes: 14 },
    uncore_ubox: { counters: twoAndClock, formats: uboxControl },
  }),
};
