import { alderLake, raptorLake } from "../intel/alder-lake.js";
import { graniteRapids } from "../intel/granite-rapids.js";
import { haswellClient } from "../intel/haswell-client.js";
import { broadwellEp, haswellEp } from "../intel/haswell-ep.js";
import { iceLakeSp } from "../intel/ice-lake-sp.js";
import { ivyBridgeEp } from "../intel/ivy-bridge-ep.js";
import { sandyBridgeEp } from "../intel/sandy-bridge-ep.js";
import { emeraldRapids, sapphireRapids } from "../intel/sapphire-rapids.js";
import { skylakeClient } from "../intel/skylake-client.js";
import { cascadeLake, skylakeSp } from "../intel/skylake-sp.js";
import type { Processor } from "../processor.js";
import { broadwellEpUncore, haswellEpUncore } from "./haswell-ep.js";
import {
  broadwellExtras,
  goldenCoveExtras,
  gracemontExtras,
  sandyBridgeExtras,
  skylakeExtras,
  sunnyCoveExtras,
} from "./intel-core.js";
import type { RegisterMap } from "./register-map.js";
import { skylakeSpUncore } from "./skylake-sp.js";

const maps: readonly RegisterMap[] = [
  { processors: [sandyBridgeEp, ivyBridgeEp, haswellClient], cores: { cpu: sandyBridgeExtras } },
  { processors: [haswellEp], cores: { cpu: sandyBridgeExtras }, uncore: haswellEpUncore },
  { processors: [broadwellEp], cores: { cpu: broadwellExtras }, uncore: broadwellEpUncore },
  { processors: [skylakeClient], cores: { cpu: skylakeExtras } },
  { processors: [skylakeSp, cascadeLake], cores: { cpu: skylakeExtras }, uncore: skylakeSpUncore },
  { processors: [iceLakeSp], cores: { cpu: sunnyCoveExtras } },
  { processors: [sapphireRapids, emeraldRapids, graniteRapids], cores: { cpu: goldenCoveExtras } },
  {
    processors: [alderLake, raptorLake],
    cores: { cpu_core: goldenCoveExtras, cpu_atom: gracemontExtras },
  },
];

/** Undefined for a processor whose counters only the kernel programs. */
export function registerMapOf(processor: Processor): RegisterMap | undefined {
  return maps.find((map) => map.processors.includes(processor));
}
