// Arithmetic on `bigint` allocates, so code that runs for every value sees a 64-bit word as two
// 32-bit halves: word `n` is halves `2n` (low) and `2n + 1` (high) on a little-endian processor.

/** What a high half is worth. */
export const highUnit = 2 ** 32;

/** The same memory as `words`. */
export function halvesOf(words: BigUint64Array): Uint32Array {
  return new Uint32Array(words.buffer, words.byteOffset, words.length * 2);
}

/** The same as small integers, which the engine works on fastest. */
export function signedHalvesOf(words: BigUint64Array): Int32Array {
  return new Int32Array(words.buffer, words.byteOffset, words.length * 2);
}

/** A word as a signed number, which is exact up to 2^53. */
export function signedAt(halves: Uint32Array, word: number): number {
  return (halves[2 * word] as number) + ((halves[2 * word + 1] as number) | 0) * highUnit;
}
