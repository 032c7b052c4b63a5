import type { RunEntry } from "../model/run.js";
import { Marks } from "./marks.js";

const asEntries = (lines: readonly string[]): RunEntry[] =>
  lines.map((line) => ({ type: "mark", line }));

/** The marks of a window: a region that reaches over one of its edges begins or ends there. */
export class WindowMarks {
  private readonly marks = new Marks();
  /** The marks of the latest frame, which count only if it is not the window's last. */
  private held: string[] = [];
  private frames = 0;
  private over = false;

  take(line: string): void {
    if (this.over) return;
    if (this.frames < 2) this.marks.take(line);
    else this.held.push(line);
  }

  /** The marks that go before the window's next frame. */
  beforeFrame(): RunEntry[] {
    if (++this.frames === 2)
      return asEntries(this.marks.unmatched().map((name) => `begin ${name}`));
    for (const line of this.held) this.marks.take(line);
    return this.rest();
  }

  /** The run goes on past the window. */
  cut(): RunEntry[] {
    const open = this.over || this.frames < 2 ? [] : this.marks.unmatched();
    this.over = true;
    this.held = [];
    return asEntries(open.reverse().map((name) => `end ${name}`));
  }

  /** The run ends inside the window. */
  rest(): RunEntry[] {
    return asEntries(this.held.splice(0));
  }
}
