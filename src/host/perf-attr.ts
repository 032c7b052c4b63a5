import type { PerfAttr } from "./host.js";

// Offsets and bits of struct perf_event_attr, from linux/perf_event.h. A kernel that knows a
// shorter struct accepts this one as long as the rest is zero.
const size = 136;
const offsets = { config: 8, readFormat: 32, flags: 40, config1: 56, config2: 64, config3: 128 };

const flagBits = {
  disabled: 0n,
  inherit: 1n,
  pinned: 2n,
  exclusive: 3n,
  excludeUser: 4n,
  excludeKernel: 5n,
  excludeHv: 6n,
  excludeIdle: 7n,
  enableOnExec: 12n,
  precise: 15n,
  excludeHost: 19n,
  excludeGuest: 20n,
  inheritThread: 35n,
} as const satisfies Partial<Record<keyof PerfAttr, bigint>>;

/** TOTAL_TIME_ENABLED, TOTAL_TIME_RUNNING and GROUP. */
const readFormat = 0b1011n;

/** The bytes of a `perf_event_attr`. The addon fills in its size. */
export function encodeAttr(attr: PerfAttr): Uint8Array {
  let flags = 0n;
  for (const [name, bit] of Object.entries(flagBits)) {
    const value = attr[name as keyof typeof flagBits];
    if (value) flags |= BigInt(value) << bit;
  }
  const view = new DataView(new ArrayBuffer(size));
  view.setUint32(0, attr.type, true);
  view.setBigUint64(offsets.config, attr.config, true);
  view.setBigUint64(offsets.readFormat, readFormat, true);
  view.setBigUint64(offsets.flags, flags, true);
  view.setBigUint64(offsets.config1, attr.config1, true);
  view.setBigUint64(offsets.config2, attr.config2, true);
  view.setBigUint64(offsets.config3, attr.config3 ?? 0n, true);
  return new Uint8Array(view.buffer);
}
