import type { FormulaTable } from "./formula-table.js";
import {
  clientMemory,
  clockedMemoryChannels,
  flopsTo256Bits,
  fourWideTopdown,
  pageWalks,
  remoteShare,
  singleSocket,
} from "./intel-shared.js";

const cores = /^GenuineIntel-6-(3C|3F|45|46|4F)\b/;
const servers = /^GenuineIntel-6-(3F|4F)\b/;
const noFlops = { lacks: "Haswell does not count floating-point operations" };

/** Haswell, and Broadwell-EP, which differs only in counting floating-point operations. */
export const haswell: readonly FormulaTable[] = [
  { cpus: cores, ...fourWideTopdown },
  {
    cpus: cores,
    metrics: {
      "l1-mpki": "MEM_LOAD_UOPS_RETIRED.L1_MISS / _kilo_instructions",
      "l2-mpki": "MEM_LOAD_UOPS_RETIRED.L2_MISS / _kilo_instructions",
      "l3-mpki": "MEM_LOAD_UOPS_RETIRED.L3_MISS / _kilo_instructions",
      ...pageWalks,
    },
  },
  {
    cpus: /^GenuineIntel-6-(3C|3F|45|46)\b/,
    metrics: { "flops-dp": noFlops, "flops-sp": noFlops },
  },
  { cpus: /^GenuineIntel-6-4F\b/, metrics: flopsTo256Bits },
  { cpus: /^GenuineIntel-6-(3C|45|46)\b/, metrics: { ...clientMemory, ...singleSocket } },
  {
    cpus: servers,
    terms: {
      // UNC_M_ACT_COUNT for reads, writes and bypasses, on one counter.
      _row_activations: "'uncore_imc/event=0x1,umask=0xb/'",
      // Opcode 0x182 is a data read.
      _queued: "'UNC_C_TOR_OCCUPANCY.MISS_OPCODE:opc=0x182'",
      _misses: "'UNC_C_TOR_INSERTS.MISS_OPCODE:opc=0x182'",
    },
    metrics: {
      ...clockedMemoryChannels,
      ...remoteShare,
      "memory-latency":
        "_queued / _misses * _nanoseconds * source_count(UNC_C_CLOCKTICKS) / UNC_C_CLOCKTICKS",
      // A data flit carries 8 bytes.
      "link-bandwidth": "8 * UNC_Q_TxL_FLITS_G0.DATA / _nanoseconds",
    },
  },
  {
    cpus: servers,
    scope: "cpus",
    terms: {
      _remote_reads: "'UNC_C_TOR_INSERTS.MISS_REMOTE_OPCODE:opc=0x182'",
      _local_reads: "'UNC_C_TOR_INSERTS.MISS_LOCAL_OPCODE:opc=0x182'",
    },
  },
  {
    cpus: servers,
    scope: "task",
    terms: {
      _remote_reads: "MEM_LOAD_UOPS_L3_MISS_RETIRED.REMOTE_DRAM",
      _local_reads: "MEM_LOAD_UOPS_L3_MISS_RETIRED.LOCAL_DRAM",
    },
  },
];
