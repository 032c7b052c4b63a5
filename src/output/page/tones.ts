/** Kinds of finding that have a cause in common share a colour, here and in every chart. */
const tones: Readonly<Record<string, readonly string[]>> = {
  memory: [
    "memory-bound",
    "memory-heavy",
    "memory-latency-bound",
    "backend-bound",
    "stalled",
    "remote-memory",
  ],
  compute: ["compute-bound", "retiring", "cpu-bound"],
  front: ["frontend-bound", "throttled"],
  guess: ["bad-speculation", "imbalance"],
  kernel: ["page-faults", "major-faults", "oversubscribed", "context-switches"],
  idle: ["idle"],
};

/** The name of a colour in browser/theme.css. */
export const toneOf = (kind: string): string =>
  Object.keys(tones).find((tone) => tones[tone]?.includes(kind)) ?? "plain";
