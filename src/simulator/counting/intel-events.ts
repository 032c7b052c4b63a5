import type { CoreActivity, SocketActivity } from "./activity.js";
import type { CoreEvents, UnitEvents } from "./workload-model.js";

// Event codes are those of Intel's performance monitoring lists.

const crystalTicks = (core: CoreActivity): number => core.busy * 25e6;
const stalledCycles = (core: CoreActivity): number =>
  (core.cycles * core.backendBound) / core.slots;
const memoryStalls = (core: CoreActivity): number => stalledCycles(core) * core.phase.memoryBound;
/** Of the slots lost to bad speculation, those in which the pipeline recovers and issues nothing. */
const recoverySlots = (core: CoreActivity): number => 0.3 * core.badSpeculation;
/** Bit 16 of an offcore mask asks for any response; the other masks in use ask for misses. */
const offcore = (core: CoreActivity, mask: bigint): number =>
  mask & 0x10000n ? core.l2Misses : core.l3Misses;

/** FP_ARITH_INST_RETIRED for every mask: a bit for each width, double before single. */
function arithmetic(): CoreEvents {
  const byBit = ({
    scalarDoubles,
    vectorDoubles: doubles,
    vectorSingles: singles,
  }: CoreActivity): number[] => [
    scalarDoubles,
    0.1 * scalarDoubles,
    0.02 * doubles,
    0.05 * singles,
    0.08 * doubles,
    0.15 * singles,
    0.9 * doubles,
    0.8 * singles,
  ];
  const masked =
    (mask: number) =>
    (core: CoreActivity): number =>
      byBit(core).reduce((sum, count, bit) => sum + ((mask >> bit) & 1) * count, 0);
  return Object.fromEntries(
    Array.from({ length: 256 }, (_, mask) => [(mask << 8) | 0xc7, masked(mask)]),
  );
}

const everyCore: CoreEvents = {
  60: (core) => core.cycles,
  192: (core) => core.instructions,
  196: (core) => core.branches,
  197: (core) => core.branchMisses,
  20270: (core) => core.l2Misses,
  16686: (core) => core.l3Misses,
  33232: (core) => core.loads,
  33488: (core) => core.stores,
};

export function skylakeEvents(): CoreEvents {
  return {
    ...everyCore,
    ...arithmetic(),
    316: crystalTicks,
    572: (core) => (core.alone ? crystalTicks(core) : 0),
    // Top-down: slots retired, operations issued, slots not delivered, cycles of recovery.
    706: (core) => core.retiring,
    270: (core) => core.retiring + core.badSpeculation - recoverySlots(core),
    412: (core) => core.frontendBound,
    269: (core) => (recoverySlots(core) * core.cycles) / core.slots,
    // MEM_LOAD_RETIRED and MEM_LOAD_L3_MISS_RETIRED
    465: (core) => core.loads - core.l1Misses,
    721: (core) => core.l1Misses - core.l2Misses,
    1233: (core) => core.l2Misses - core.l3Misses,
    2257: (core) => core.l1Misses,
    4305: (core) => core.l2Misses,
    8401: (core) => core.l3Misses,
    467: (core) => core.l3Misses * (1 - core.phase.remoteShare),
    723: (core) => core.l3Misses * core.phase.remoteShare,
    // L1D.REPLACEMENT, L2_RQSTS, completed page walks and offcore responses
    337: (core) => core.l1Misses,
    65316: (core) => core.l1Misses,
    16164: (core) => core.l2Misses,
    3592: (core) => 0.8 * core.walks,
    3657: (core) => 0.2 * core.walks,
    439: offcore,
    443: offcore,
    // CYCLE_ACTIVITY.STALLS_TOTAL, MEM_ANY, L1D_MISS, L2_MISS and L3_MISS
    67110051: stalledCycles,
    335549603: memoryStalls,
    201329827: (core) => 0.95 * memoryStalls(core),
    83887523: (core) => 0.9 * memoryStalls(core),
    100664995: (core) => (0.9 * memoryStalls(core) * core.l3Misses) / core.l2Misses,
  };
}

/** Ice Lake and later: their slots are sorted without error, so the corrections count nothing. */
export function coveEvents(): CoreEvents {
  return {
    ...skylakeEvents(),
    4109: () => 0,
    4269: () => 0,
    17039629: () => 0,
    420: (core) => core.slots,
    676: (core) => core.backendBound,
    3602: (core) => 0.8 * core.walks,
    3603: (core) => 0.2 * core.walks,
    298: offcore,
    299: offcore,
  };
}

export const gracemontEvents: CoreEvents = {
  ...everyCore,
  316: (core) => core.referenceCycles,
  194: (core) => core.retiring,
  115: (core) => core.badSpeculation,
  113: (core) => core.frontendBound,
  116: (core) => core.backendBound,
};

const meshHz = 2.4e9;
const demandReads = (socket: SocketActivity): number => 0.45 * socket.reads;
const queued = (socket: SocketActivity, misses: number): number =>
  (misses * socket.phase.latencyNs * meshHz) / 1e9;

/** Bit 0 of Skylake's second filter passes remote targets, and bit 1 local ones. */
function filteredMisses(socket: SocketActivity, [, filter = 0n]: readonly bigint[]): number {
  const { remoteShare } = socket.phase;
  return (
    demandReads(socket) * ((filter & 1n ? remoteShare : 0) + (filter & 2n ? 1 - remoteShare : 0))
  );
}

/** The caching agents of any mesh: the generations' codes for data read misses do not clash. */
export function cachingAgents(instances: number, clockEvent: number): UnitEvents {
  const inserts = (extension: number): number => extension * 2 ** 32 + 0x135;
  const part =
    (prefetched: boolean, remote: boolean) =>
    (socket: SocketActivity): number =>
      (prefetched ? socket.reads - demandReads(socket) : demandReads(socket)) *
      (remote ? socket.phase.remoteShare : 1 - socket.phase.remoteShare);
  return {
    instances,
    clockHz: meshHz,
    clockEvents: [clockEvent],
    events: {
      848: (socket) => socket.reads,
      3152: (socket) => socket.writes,
      8501: filteredMisses,
      8502: (socket, filters) => queued(socket, filteredMisses(socket, filters)),
      [inserts(0xc817fe)]: demandReads,
      [inserts(0xc817fe) + 1]: (socket) => queued(socket, demandReads(socket)),
      [inserts(0xc816fe)]: part(false, false),
      [inserts(0xc8177e)]: part(false, true),
      [inserts(0xc896fe)]: part(true, false),
      [inserts(0xc8977e)]: part(true, true),
    },
  };
}

/** Memory channels, given their generation's codes. */
export function memoryChannels(
  instances: number,
  codes: { clocks: number[]; reads: number; writes: number; activations: number },
): UnitEvents {
  return {
    instances,
    clockEvents: codes.clocks,
    events: {
      [codes.reads]: (socket) => socket.reads,
      [codes.writes]: (socket) => socket.writes,
      [codes.reads | codes.writes]: (socket) => socket.reads + socket.writes,
      [codes.activations]: (socket) => socket.activations,
    },
  };
}

/** UPI links. Nine flits carry a line. */
export function socketLinks(instances: number): UnitEvents {
  const flits = (socket: SocketActivity): number => 9 * socket.remoteLines;
  return { instances, clockHz: 1.3e9, clockEvents: [0x01], events: { 3842: flits, 3843: flits } };
}
