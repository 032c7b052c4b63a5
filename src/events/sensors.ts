import type { ResolvedEvent } from "../model/event.js";

/** Resolves a spelling as an ordinary event. */
export type LookUp = (spelling: string) => ResolvedEvent | undefined;

/** Names that stand for a quantity, whichever source has it, and registers named by address. */
export interface Sensors {
  /** Undefined if the spelling is neither. */
  find(spelling: string, lookUp: LookUp): ResolvedEvent | undefined;
  list(): readonly { readonly name: string; readonly description: string }[];
}
