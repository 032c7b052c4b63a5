// The tools that we replace are run by sudo, or were installed setuid.
import { openSync } from "node:fs";
import { fileError, systemCode } from "../errors/file-error.js";
import { badInput, PmuError } from "../errors/pmu-error.js";

/** Node obeys its environment, so a setuid copy would hand its privileges to anyone. */
export function refuseSetuid(): void {
  const { getuid, geteuid, getgid, getegid } = process;
  if (getuid?.() === geteuid?.() && getgid?.() === getegid?.()) return;
  throw new PmuError("permission-denied", {
    message: "pmukit does not run setuid or setgid.",
    remedy: "Clear the bit with `chmod ug-s`. Use sudo, or see `pmukit doctor` for what is needed.",
  });
}

/** Who ran sudo. Undefined unless we are root on behalf of someone else. */
function sudoUser(): { uid: number; gid: number } | undefined {
  const { SUDO_UID = "", SUDO_GID = "" } = process.env;
  if (process.geteuid?.() !== 0 || !/^[1-9]\d* \d+$/.test(`${SUDO_UID} ${SUDO_GID}`)) return;
  return { uid: Number(SUDO_UID), gid: Number(SUDO_GID) };
}

function joinGroupsOf(uid: number, gid: number): void {
  // Node has this call, though its type declarations lack it.
  const { initgroups } = process as unknown as { initgroups(user: number, group: number): void };
  try {
    initgroups(uid, gid);
  } catch {
    // A user without an entry in the password database has no further groups.
    process.setgroups?.([gid]);
  }
}

/**
 * Under sudo, does synchronous file work with the rights of the user who ran it. What it creates is
 * theirs from the start, and no link of theirs can lead it to a file that they may not write.
 */
export function asInvokingUser<T>(work: () => T): T {
  const user = sudoUser();
  if (!user) return work();
  const gid = process.getegid?.() ?? 0;
  const groups = process.getgroups?.() ?? [];
  try {
    joinGroupsOf(user.uid, user.gid);
    process.setegid?.(user.gid);
    process.seteuid?.(user.uid);
    return work();
  } finally {
    process.seteuid?.(0);
    process.setegid?.(gid);
    process.setgroups?.(groups);
  }
}

/** Opens an output file as the invoking user: `w` truncates, `wx` must create, `a` appends. */
export function openUsersFile(path: string, flags: "w" | "wx" | "a" | "a+"): number {
  try {
    return asInvokingUser(() => openSync(path, flags));
  } catch (error) {
    if (systemCode(error) !== "EACCES" || !sudoUser()) throw fileError("write", path, error);
    throw badInput(
      `Cannot write ${path}: under sudo it is written as the user who ran it, who may not.`,
      "Choose a path of your own, or unset SUDO_UID to write as root.",
    );
  }
}
