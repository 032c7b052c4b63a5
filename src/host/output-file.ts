import { closeSync, openSync, statSync, writeSync } from "node:fs";
import { fileError, systemCode } from "../errors/file-error.js";
import { nap } from "./nap.js";

/**
 * Opens a file to write. One that holds something is refused unless `overwrite` is set; a device,
 * pipe or empty file has nothing to lose.
 */
export function createFile(path: string, overwrite: boolean): number {
  try {
    const existing = statSync(path, { throwIfNoEntry: false });
    const harmless = existing && (!existing.isFile() || existing.size === 0);
    return openSync(path, overwrite || harmless ? "w" : "wx");
  } catch (error) {
    throw fileError("write", path, error);
  }
}

/** Network file systems report a full disk as late as this. */
export function closeFile(fd: number, path: string): void {
  try {
    closeSync(fd);
  } catch (error) {
    throw fileError("write", path, error);
  }
}

export function writeFully(fd: number, name: string, data: string | Uint8Array): void {
  const bytes = typeof data === "string" ? Buffer.from(data) : data;
  for (let written = 0; written < bytes.length; ) {
    try {
      written += writeSync(fd, bytes, written);
    } catch (error) {
      // Another process may have made a shared pipe non-blocking.
      if (systemCode(error) !== "EAGAIN") throw fileError("write", name, error);
      nap(2);
    }
  }
}
