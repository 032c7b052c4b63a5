/** When to sample, beyond the first and the last sample. */
export interface Schedule {
  readonly intervalNs?: number | undefined;
  readonly durationNs?: number | undefined;
  /** Nothing real is waited for, so a simulated clock may run as fast as it can. */
  readonly virtual?: boolean;
}

/** Sampling under way; its first sample has been taken. */
export interface Sampling {
  /** Settles once the last sample has been handed over: after `stop`, the duration or a failure. */
  readonly ended: Promise<void>;
  /** Takes the last sample. Does nothing if there was one. */
  stop(): void;
}
