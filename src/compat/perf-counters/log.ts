import { closeFile, writeFully } from "../../host/output-file.js";
import type { Streams } from "../front.js";
import { openUsersFile } from "../invoking-user.js";

/** The original's log. What the user must not miss also goes to standard error. */
export class Log {
  readonly #path: string;
  readonly #fd: number;
  readonly #streams: Streams;
  readonly #said = new Set<string>();

  constructor(path: string, streams: Streams) {
    this.#path = path;
    this.#fd = openUsersFile(path, "w");
    this.#streams = streams;
  }

  write(line: string): void {
    writeFully(this.#fd, this.#path, `${line.replace(/\p{Cc}/gu, "?")}\n`);
  }

  /** Says each thing once. */
  readonly note = (text: string): void => {
    if (this.#said.has(text)) return;
    this.#said.add(text);
    this.#streams.warn(text);
    this.write(`INFO: ${text}`);
  };

  close(): void {
    closeFile(this.#fd, this.#path);
  }
}
