import { highUnit } from "../model/halves.js";

/** Bytes that passed their checksum, yet are not samples of their layout. */
export class MalformedSamples extends Error {}

/** Reads varints, leaving each in `low` and `high` as the bits of its two halves. */
export class VarintReader {
  low = 0;
  high = 0;
  private at = 0;
  private readonly bytes: Uint8Array;

  constructor(bytes: Uint8Array) {
    this.bytes = bytes;
  }

  get done(): boolean {
    return this.at >= this.bytes.length;
  }

  byte(): number {
    if (this.at >= this.bytes.length) throw new MalformedSamples("A sample is cut short.");
    return this.bytes[this.at++] as number;
  }

  unsigned(): void {
    let low = 0;
    for (let shift = 0; shift < 28; shift += 7) {
      const byte = this.byte();
      low |= (byte & 0x7f) << shift;
      if (byte < 0x80) {
        this.low = low;
        this.high = 0;
        return;
      }
    }
    this.finishLong(low);
  }

  /** The fifth byte straddles the halves. */
  private finishLong(low: number): void {
    let byte = this.byte();
    this.low = low | (byte << 28);
    this.high = (byte & 0x7f) >>> 4;
    for (let shift = 3; byte >= 0x80; shift += 7) {
      byte = this.byte();
      if (shift === 31 && byte > 1) throw new MalformedSamples("A number is over 64 bits wide.");
      this.high |= (byte & 0x7f) << shift;
    }
  }

  signed(): void {
    this.unsigned();
    const sign = -(this.low & 1);
    this.low = ((this.low >>> 1) | (this.high << 31)) ^ sign;
    this.high = (this.high >>> 1) ^ sign;
  }

  /** The last varint as a signed number, which is exact up to 2^53. */
  get number(): number {
    return (this.low >>> 0) + this.high * highUnit;
  }
}

/** Writes varints into a buffer that the caller has made large enough. */
export class VarintWriter {
  length = 0;
  private readonly bytes: Uint8Array;

  constructor(capacity: number) {
    this.bytes = new Uint8Array(capacity);
  }

  byte(byte: number): void {
    this.bytes[this.length++] = byte;
  }

  private halves(low: number, high: number): void {
    while (high !== 0 || low >>> 7 !== 0) {
      this.byte((low & 0x7f) | 0x80);
      low = (low >>> 7) | (high << 25);
      high >>>= 7;
    }
    this.byte(low);
  }

  unsigned(value: number): void {
    this.halves(value | 0, Math.floor(value / highUnit) | 0);
  }

  /** Writes `low + high * 2^32`, modulo 2^64. Either may be negative, or overflow its half. */
  signed(low: number, high: number): void {
    const top = (high + Math.floor(low / highUnit)) | 0;
    const sign = top >> 31;
    this.halves((low << 1) ^ sign, ((top << 1) | (low >>> 31)) ^ sign);
  }

  /** What was written since the last call. It holds until the next write. */
  take(): Uint8Array {
    const written = this.bytes.subarray(0, this.length);
    this.length = 0;
    return written;
  }
}
