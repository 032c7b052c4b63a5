import type { FormulaTable } from "./formula-table.js";

// Source: the events' descriptions in AMD's processor programming references and Linux's lists.

const zen2 = /^AuthenticAMD-23-[3-9A-F][\dA-F]\b/;
const zen3 = /^AuthenticAMD-25-[245]?[\dA-F]\b/;
const zen4 = /^AuthenticAMD-25-[136-9A-F][\dA-F]\b/;
const zen5 = /^AuthenticAMD-26-/;

const either = (...patterns: RegExp[]): RegExp =>
  new RegExp(patterns.map((pattern) => pattern.source).join("|"));

/** `prefix0 + prefix1 + ...` */
const sum = (prefix: string, count: number): string =>
  `(${Array.from({ length: count }, (_, index) => prefix + index).join(" + ")})`;

const noSlots = { lacks: "Zen counts pipeline slots only from Zen 4 on" };
const noPrecision = { lacks: "Zen tells single from double precision only from Zen 5 on" };
const noController = { lacks: "the kernel shows Zen's memory controllers only from Zen 4 on" };

export const zen: readonly FormulaTable[] = [
  {
    cpus: either(zen2, zen3, zen4, zen5),
    metrics: {
      "arithmetic-intensity": "fp_ret_sse_avx_ops.all / _nanoseconds / memory-bandwidth",
      "remote-memory-share": "_far_fills / (_far_fills + _near_fills)",
    },
  },
  // Event 0x43 counts demand fills of the level 1 data cache, with a mask bit for each source.
  // Masks that join several sources have no names before Zen 4.
  {
    cpus: zen2,
    terms: {
      _near_fills: "ls_refills_from_sys.ls_mabresp_lcl_dram",
      _far_fills: "ls_refills_from_sys.ls_mabresp_rmt_dram",
    },
    metrics: {
      "l1-mpki": "'cpu/event=0x43,umask=0x5b/' / _kilo_instructions",
      "l2-mpki": "'cpu/event=0x43,umask=0x5a/' / _kilo_instructions",
      "l3-mpki": "'cpu/event=0x43,umask=0x58/' / _kilo_instructions",
    },
  },
  {
    cpus: zen3,
    terms: {
      _near_fills: "ls_dmnd_fills_from_sys.mem_io_local",
      _far_fills: "ls_dmnd_fills_from_sys.mem_io_remote",
    },
    metrics: {
      "l1-mpki": "'cpu/event=0x43,umask=0x5f/' / _kilo_instructions",
      "l2-mpki": "'cpu/event=0x43,umask=0x5e/' / _kilo_instructions",
      "l3-mpki": "'cpu/event=0x43,umask=0x5c/' / _kilo_instructions",
    },
  },
  {
    cpus: either(zen2, zen3),
    metrics: {
      "tlb-mpki": "l2_dtlb_misses / _kilo_instructions",
      retiring: noSlots,
      "bad-speculation": noSlots,
      "frontend-bound": noSlots,
      "backend-bound": noSlots,
      "memory-bandwidth": `64 * ${sum("dram_channel_data_controller_", 8)} / _nanoseconds`,
      "memory-read-bandwidth": noController,
      "memory-write-bandwidth": noController,
      "memory-utilization": noController,
      "dram-page-hit-rate": noController,
      "memory-latency": { lacks: "before Zen 4, latency is counted in cycles of an unknown clock" },
      "link-bandwidth": `32 * ${sum("remote_outbound_data_controller_", 4)} / _nanoseconds`,
    },
  },
  { cpus: either(zen2, zen3, zen4), metrics: { "flops-dp": noPrecision, "flops-sp": noPrecision } },
  {
    cpus: either(zen4, zen5),
    terms: {
      _beyond_l2: "ls_dmnd_fills_from_sys.all - ls_dmnd_fills_from_sys.local_l2",
      _near_fills: "ls_dmnd_fills_from_sys.dram_io_near",
      _far_fills: "ls_dmnd_fills_from_sys.dram_io_far",
    },
    metrics: {
      "l1-mpki": "ls_dmnd_fills_from_sys.all / _kilo_instructions",
      "l2-mpki": "_beyond_l2 / _kilo_instructions",
      "l3-mpki": "(_beyond_l2 - ls_dmnd_fills_from_sys.local_ccx) / _kilo_instructions",
      "tlb-mpki": "ls_l1_d_tlb_miss.all_l2_miss / _kilo_instructions",
      retiring: "ex_ret_ops / _slots",
      "bad-speculation": "(de_src_op_disp.all - ex_ret_ops) / _slots",
      "frontend-bound": "de_no_dispatch_per_slot.no_ops_from_frontend / _slots",
      "backend-bound": "de_no_dispatch_per_slot.backend_stalls / _slots",
      "memory-read-bandwidth": "64 * umc_cas_cmd.rd / _nanoseconds",
      "memory-write-bandwidth": "64 * umc_cas_cmd.wr / _nanoseconds",
      // Busy cycles are counted on both halves of a channel.
      "memory-utilization": "umc_data_slot_clks.all / (2 * umc_mem_clk)",
      "dram-page-hit-rate": "1 - umc_act_cmd.all / (umc_cas_cmd.rd + umc_cas_cmd.wr)",
      // Sampled requests are timed in steps of 10 ns.
      "memory-latency": "10 * l3_xi_sampled_latency.all / l3_xi_sampled_latency_requests.all",
    },
  },
  {
    cpus: zen4,
    terms: { _slots: "6 * cycles" },
    metrics: {
      "link-bandwidth": `64 * ${sum("local_socket_outbound_data_beats_link", 8)} / _nanoseconds`,
    },
  },
  {
    cpus: zen5,
    terms: { _slots: "8 * cycles" },
    metrics: {
      "flops-dp": `(fp_ret_sse_avx_ops.scalar_double_flops
        + fp_ret_sse_avx_ops.packed_double_flops) / _nanoseconds`,
      "flops-sp": `(fp_ret_sse_avx_ops.scalar_single_flops
        + fp_ret_sse_avx_ops.packed_single_flops) / _nanoseconds`,
    },
  },
];
