import { fstatSync } from "node:fs";
import { systemCode } from "../errors/file-error.js";
import { PmuError } from "../errors/pmu-error.js";
import { closeFile, createFile, writeFully } from "../host/output-file.js";

/** Where a command's output goes. */
export interface Sink {
  /** Whether it is a terminal. */
  readonly terminal: boolean;
  /** Whether it is a terminal that wants colour. */
  readonly colour: boolean;
  /** Writes all of it, or throws a `PmuError`. */
  write(data: string | Uint8Array): void;
  close(): void;
}

/** The pipe on a standard stream was closed. */
export class ReaderLeft extends PmuError {}

/** `node:tty` brings in the network stack, so Linux's usual devices are told by their numbers. */
function isTerminal(fd: number): boolean {
  const stats = fstatSync(fd);
  if (!stats.isCharacterDevice()) return false;
  const major = process.platform === "linux" ? (stats.rdev >> 8) & 0xfff : undefined;
  const [nullDevice, pseudoTerminal] = [major === 1, major === 136];
  return pseudoTerminal || (!nullDevice && process.getBuiltinModule("node:tty").isatty(fd));
}

/**
 * Writes to the descriptor itself. `process.stdout` is slow to load, reports errors late, and
 * makes a pipe non-blocking under the command that shares it.
 */
function standardSink(fd: 1 | 2, name: string): Sink {
  return {
    get terminal() {
      return isTerminal(fd);
    },
    get colour() {
      const { FORCE_COLOR, NO_COLOR, TERM } = process.env;
      if (FORCE_COLOR !== undefined) return FORCE_COLOR !== "0";
      return !NO_COLOR && TERM !== "dumb" && isTerminal(fd);
    },
    write(data) {
      try {
        writeFully(fd, name, data);
      } catch (error) {
        const closed = error instanceof PmuError && systemCode(error.cause) === "EPIPE";
        throw closed ? new ReaderLeft(error.code, error) : error;
      }
    },
    close() {},
  };
}

export const stdout: Sink = standardSink(1, "to standard output");
export const stderr: Sink = standardSink(2, "to standard error");

/** Opens a file for results. Unless `overwrite` is set, one that exists is refused. */
export function fileSink(path: string, overwrite: boolean): Sink {
  const fd = createFile(path, overwrite);
  return {
    terminal: false,
    colour: false,
    write: (data) => writeFully(fd, path, data),
    close: () => closeFile(fd, path),
  };
}

/** Tells the user something on standard error, apart from the results. */
export function warn(text: string): void {
  // Control characters in a file name or label must not reach the terminal.
  const plain = text.replace(/(?!\n)\p{Cc}/gu, "?");
  try {
    stderr.write(`pmukit: ${plain}\n`);
  } catch {
    // There is nowhere left to say it.
  }
}
