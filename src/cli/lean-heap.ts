/**
 * Runs long, streaming work in a heap that stays near what is alive. On a machine with much memory,
 * V8 would let garbage grow to three times that before collecting it.
 */
export async function inLeanHeap<Result>(work: () => Promise<Result>): Promise<Result> {
  const { setFlagsFromString } = process.getBuiltinModule("node:v8");
  setFlagsFromString("--heap-growing-percent=30");
  try {
    return await work();
  } finally {
    // The code cache is written at exit, and is of use only to a V8 with the same flags.
    setFlagsFromString("--heap-growing-percent=0");
  }
}
