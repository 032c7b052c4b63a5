import type { Processor } from "../processor.js";
import { power, skylakeMsr } from "../system-pmus.js";
import { skylake } from "./cores.js";
import { haswellClient } from "./haswell-client.js";

/** Kaby, Coffee and Comet Lake too. */
export const skylakeClient: Processor = {
  name: "Skylake",
  keys: /^GenuineIntel-6-(4E|5E|8E|9E|A5|A6)-.$/,
  typicalKey: "GenuineIntel-6-5E-3",
  sockets: 1,
  cores: () => ({ cpu: { ...skylake(), count: 4 } }),
  msr: skylakeMsr,
  units: () => ({ ...haswellClient.units(), power: power("cores", "pkg", "ram", "gpu", "psys") }),
};
