import type { Shell } from "./suite.js";

/** Runs a script that leaves pmukit's results in `result.json`, and returns them. */
export async function resultOf(guest: Shell, script: string) {
  return JSON.parse(await guest.output(`rm -f result.json\n${script} >&2\ncat result.json`));
}

/** `pmukit stat` with these arguments. `through` is a command that starts it, such as `asUser()`. */
export const stat = (guest: Shell, args: string, through = "") =>
  resultOf(guest, `${through} pmukit stat --json -o result.json ${args}`);

/** Starts a command as an ordinary user, who holds only the capability given. */
export function asUser(capability?: string) {
  const keep = capability ? `--inh-caps +${capability} --ambient-caps +${capability}` : "";
  // By its path: the shell would prefer its own, which cannot change the user.
  return `/usr/bin/setpriv --reuid 1000 --regid 1000 --clear-groups ${keep}`;
}
