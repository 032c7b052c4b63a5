import type { Place } from "./place.js";
import type { Absence } from "./value.js";

/** A register, or a sysfs file that holds one decimal number. */
export type Outlet =
  | { readonly space: "msr"; readonly cpu: number; readonly address: number }
  | {
      readonly space: "pci";
      readonly device: string;
      readonly address: number;
      readonly bytes: 4 | 8;
    }
  | { readonly space: "mmio"; readonly address: number; readonly bytes: 4 | 8 }
  | { readonly space: "file"; readonly path: string };

/** Where one series is read, and which part of the reading is kept. */
export interface Tap {
  readonly place: Place;
  readonly outlet: Outlet;
  /** The lowest bit and the number of bits to keep. Default: all 64. */
  readonly shift?: number;
  readonly bits?: number;
  /** The value is this less the reading, as with a temperature that is given below a limit. */
  readonly ceiling?: bigint;
  /** A counter that starts again from 0 on reaching `modulus`, which takes `leastNs` or longer. */
  readonly wrap?: { readonly modulus: bigint; readonly leastNs: number } | undefined;
}

/** A place that should have had a tap. */
export interface Gap {
  readonly place: Place;
  readonly absent: Absence;
}

/** How an event that needs no programming is read without perf events. */
export interface Wiring {
  /** What is read, in words: `MSR 0x611`. */
  readonly origin: string;
  /** What a count is worth, in the event's unit. */
  readonly scale: number;
  readonly taps: readonly Tap[];
  readonly gaps: readonly Gap[];
}
