import type { FormulaTable } from "./formula-table.js";
import {
  clientMemory,
  clockedMemoryChannels,
  flopsTo256Bits,
  flopsTo512Bits,
  fourWideTopdown,
  loadMisses,
  mesh,
  pageWalks,
  remoteLoads,
  remoteShare,
  singleSocket,
} from "./intel-shared.js";

const cores = /^GenuineIntel-6-(55|4E|5E|8E|9E|A5|A6)\b/;
const clients = /^GenuineIntel-6-(4E|5E|8E|9E|A5|A6)\b/;
const servers = /^GenuineIntel-6-55\b/;

/** Skylake to Comet Lake, Skylake-SP and Cascade Lake. */
export const skylake: readonly FormulaTable[] = [
  { cpus: cores, ...fourWideTopdown },
  { cpus: cores, metrics: { ...loadMisses, ...pageWalks } },
  { cpus: clients, metrics: { ...flopsTo256Bits, ...clientMemory, ...singleSocket } },
  {
    cpus: servers,
    // UNC_M_ACT_COUNT for reads, writes and bypasses, on one counter.
    terms: { _row_activations: "'uncore_imc/event=0x1,umask=0xb/'" },
    metrics: { ...flopsTo512Bits, ...clockedMemoryChannels, ...mesh, ...remoteShare },
  },
  { cpus: servers, scope: "task", terms: remoteLoads },
  {
    cpus: servers,
    scope: "cpus",
    // The filter selects data reads; its bit 0 passes remote targets and its bit 1 local ones.
    terms: {
      _remote_reads: "'UNC_CHA_TOR_INSERTS.IA_MISS:filter1=0x40431'",
      _local_reads: "'UNC_CHA_TOR_INSERTS.IA_MISS:filter1=0x40432'",
    },
  },
];
