import type { Register } from "../../host/host.js";
import type { PhaseClock } from "../counting/phase-clock.js";
import type { CountingModel, Signal, Tally } from "../counting/signal.js";
import type { Layout } from "../layout.js";
import type { Variants } from "../variants.js";
import { type Cell, Counter, Latch, lowBits, type WriteRules } from "./cells.js";

/** The CPUs that see the same copy of an MSR. */
export type Scope = "thread" | "core" | "socket";

/** Registers by their address. */
export type Bank = Map<number, Cell>;

/** Fits a group of registers to a board. */
export type Part = (board: Board) => void;

/** What a counter is connected to. */
export interface Wiring extends WriteRules {
  readonly bits: number;
  /** The registers that decide `signal`. */
  readonly controls?: readonly Cell[];
  /** What it counts, or adds up. Undefined while it stands still. */
  signal(): Signal | Signal[] | undefined;
}

/** A stretch of physical addresses that a device answers. */
interface Window {
  readonly base: number;
  readonly bytes: number;
  readonly bank: Bank;
}

const scopes: readonly Scope[] = ["thread", "core", "socket"];

/** All the registers of a machine, and where each is mapped. */
export class Board {
  readonly counters: Counter[] = [];
  /** Configuration spaces, by the name that sysfs gives the function. */
  readonly functions = new Map<string, Bank>();
  readonly windows: Window[] = [];
  /** By scope, then by CPU. */
  private readonly msrs: Readonly<Record<Scope, readonly Bank[]>>;

  constructor(
    readonly layout: Layout,
    readonly variants: Variants,
    readonly counting: CountingModel,
    readonly clock: PhaseClock,
  ) {
    const banks = (scope: Scope): Bank[] => {
      const own = layout.map((): Bank => new Map());
      return layout.map((_, cpu) => own[this.firstOf(scope, cpu)] as Bank);
    };
    this.msrs = { thread: banks("thread"), core: banks("core"), socket: banks("socket") };
  }

  /** The MSRs of each thread, core or socket, with the lowest CPU that sees them. */
  each(scope: Scope): { cpu: number; socket: number; bank: Bank }[] {
    return this.layout.flatMap(({ socket }, cpu) =>
      this.firstOf(scope, cpu) === cpu ? [{ cpu, socket, bank: this.bankOf(scope, cpu) }] : [],
    );
  }

  counter(wiring: Wiring): Counter {
    const counter = new Counter(this.clock, wiring.bits, wiring);
    const connect = (): void => counter.runAt(this.ratesOf(wiring.signal()));
    for (const control of wiring.controls ?? []) control.watch(connect);
    connect();
    // However late it is fitted, it was switched on at time 0.
    counter.rewind();
    this.counters.push(counter);
    return counter;
  }

  /** A read-only counter that nothing stops. */
  tally(tally: Tally, cpu: number, bits = 64): Counter {
    return this.counter({ bits, signal: () => ({ kind: "tally", tally, cpu, task: false }) });
  }

  /** Undefined where nothing answers. */
  find(register: Register): Cell | undefined {
    const { address } = register;
    if (register.space === "msr") {
      return this.bankHolding(register.cpu, address)?.get(address);
    }
    if (register.space === "pci") {
      return orBlank(this.functions.get(register.device), address, { valid: lowBits(32) });
    }
    const window = this.windows.find(
      ({ base, bytes }) => address >= base && address < base + bytes,
    );
    return window && orBlank(window.bank, address - window.base, {});
  }

  bankHolding(cpu: number, address: number): Bank | undefined {
    return scopes.map((scope) => this.msrs[scope][cpu]).find((bank) => bank?.has(address));
  }

  /** Every register once, a shared MSR under its lowest CPU. Device memory is left out. */
  *registers(): Generator<readonly [Register, Cell]> {
    for (const { cpu, bank } of scopes.flatMap((scope) => this.each(scope))) {
      for (const [address, cell] of bank) yield [{ space: "msr", cpu, address }, cell];
    }
    for (const [device, bank] of this.functions) {
      for (const [address, cell] of bank) yield [{ space: "pci", device, address }, cell];
    }
  }

  private bankOf(scope: Scope, cpu: number): Bank {
    return this.msrs[scope][cpu] as Bank;
  }

  private firstOf(scope: Scope, cpu: number): number {
    if (scope === "thread") return cpu;
    const seat = this.layout[cpu];
    return this.layout.findIndex(
      ({ socket, core }) => socket === seat?.socket && (scope === "socket" || core === seat.core),
    );
  }

  private ratesOf(wired: Signal | Signal[] = []): bigint[] {
    const signals = [wired].flat();
    if (signals.length === 0) return [];
    const { counting } = this;
    return counting.phasesMs.map((_, phase) =>
      signals.reduce((sum, signal) => sum + BigInt(Math.round(counting.rate(signal, phase))), 0n),
    );
  }
}

/** A device answers at every address that it has, with 0 where there is no register. */
function orBlank(bank: Bank | undefined, address: number, rules: WriteRules): Cell | undefined {
  if (bank && !bank.has(address)) bank.set(address, new Latch(0n, rules));
  return bank?.get(address);
}

/** Read-only registers with fixed contents, by address. */
export function constants(scope: Scope, values: Readonly<Record<number, bigint>>): Part {
  return (board) => {
    for (const { bank } of board.each(scope)) {
      for (const [address, value] of Object.entries(values)) {
        bank.set(Number(address), new Latch(value));
      }
    }
  };
}
