import { chmodSync, chownSync, copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { pmukit, valueNamed } from "../support/cli.js";
import { describeWith, program, root } from "../support/needs.js";
import { scratch } from "../support/scratch.js";
import { tool } from "../support/tool.js";

const nobody = 65534;

/** A copy of `id`, or a script, that belongs to `owner` and has these mode bits. */
function programWith(mode: number, owner = nobody, script?: string) {
  const path = join(scratch(), "program");
  if (script) writeFileSync(path, script);
  else copyFileSync("/usr/bin/id", path);
  chownSync(path, owner, owner);
  chmodSync(path, mode);
  return path;
}

function pageFaults(path: string, through: string[] = []) {
  const file = join(scratch(), "result.json");
  const args = ["stat", "-e", "page-faults", "--json", "-o", file, "--", path];
  expect(pmukit(args, { through }).status).toBe(0);
  return valueNamed(JSON.parse(readFileSync(file, "utf8")), "page-faults");
}

const bitsWork = {
  what: "a scratch folder in which set-user-ID programs shed their counters",
  met:
    root.met &&
    tool(programWith(0o4755), []).includes("euid") &&
    readFileSync("/proc/sys/fs/suid_dumpable", "utf8").trim() !== "1",
};

describeWith([root, bitsWork, program("setpriv")], "a command with set-ID bits", () => {
  it.each([
    ["user", 0o4755, []],
    ["group", 0o2755, []],
    ["user, by thread", 0o4755, ["--per", "thread"]],
  ])("is refused if it becomes another %s, rather than counted as 0", (_, mode, flags) => {
    expect(pmukit(["stat", "-e", "page-faults", ...flags, "--", programWith(mode)])).toMatchObject({
      status: 1,
      stdout: "",
      stderr: expect.stringMatching(/set-user-ID.*with -a/s),
    });
  });

  it("runs while whole CPUs are counted", () => {
    const args = ["stat", "-a", "-e", "page-faults", "--", programWith(0o4755)];
    expect(pmukit(args)).toMatchObject({ status: 0, stdout: expect.stringContaining("euid") });
  });

  it("is counted where the bits change nothing", () => {
    for (const { value } of [
      pageFaults(programWith(0o4755, 0)),
      pageFaults(programWith(0o4755, nobody, "#!/bin/sh\n")),
      pageFaults(programWith(0o4755), ["setpriv", "--no-new-privs"]),
    ]) {
      expect(value).toBeGreaterThan(10);
    }
  });
});
