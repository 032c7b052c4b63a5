import { addon } from "./addon.js";

const endings = { SIGHUP: 1, SIGINT: 2, SIGTERM: 15 } as const;

/**
 * Calls `listener` for the first of each signal that asks us to end. The next one is fatal, even
 * while a write that never returns keeps the listener from running.
 */
export function onEndingSignal(listener: () => void): void {
  for (const [name, number] of Object.entries(endings)) {
    process.once(name, () => {
      addon().signalAnswered();
      listener();
    });
    addon().signalGuard(number);
  }
}
