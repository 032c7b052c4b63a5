import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { pmukit } from "../support/cli.js";
import { unpackMachine } from "../support/machines.js";
import { describeWith, sharedData } from "../support/needs.js";
import { scratch } from "../support/scratch.js";

const skylake = ["--cpu", "GenuineIntel-6-55-4"];

function explain(...args: string[]) {
  const { status, stdout, stderr } = pmukit(["explain", "--json", ...args]);
  expect({ status, stderr }).toEqual({ status: 0, stderr: "" });
  return JSON.parse(stdout);
}

const fieldsOf = (event: any) => event.fields.map((f: any) => `${f.name}=${f.value} ${f.bits}`);

describe("an event", () => {
  it("is taken apart as Intel's manual lays out IA32_PERFEVTSEL", () => {
    const [event] = explain("r180010e:u", ...skylake).events;
    expect(event).toMatchObject({
      pmu: "cpu",
      config: "0x180010e",
      config1: "0x0",
      available: true,
    });
    expect(event.flags).toContain("exclude_kernel");
    expect(fieldsOf(event)).toEqual([
      "event=0xe config:0-7",
      "umask=0x1 config:8-15",
      "inv=0x1 config:23",
      "cmask=0x1 config:24-31",
    ]);
  });

  it("shows AMD's event code whole, though its bits lie apart", () => {
    const [event] = explain("cpu/config=0x10000188e/", "--cpu", "AuthenticAMD-25-11-1").events;
    expect(fieldsOf(event)).toEqual(["event=0x18e config:0-7,32-35", "umask=0x18 config:8-15"]);
  });

  it("names the one term of config1 that is meant, and its register", () => {
    const spellings =
      "cpu/event=0xb7,umask=1,config1=0x10001/,cpu/event=0xc6,umask=1,config1=0x11/";
    const [offcore, frontend] = explain("-e", spellings, ...skylake).events;
    expect(fieldsOf(offcore).slice(2)).toEqual(["offcore_rsp=0x10001 config1:0-63"]);
    expect(offcore.needs).toContain("register 0x1a6 or 0x1a7");
    expect(fieldsOf(frontend).slice(2)).toEqual(["frontend=0x11 config1:0-23"]);
  });

  it("shows bits that no field names", () => {
    const [event] = explain("cpu/config=0x40000000000003c/", ...skylake).events;
    expect(fieldsOf(event).at(-1)).toBe("(unnamed)=0x1 config:58");
  });

  it("is tried on this kernel", () => {
    const result = explain("page-faults", "software/config=999/");
    expect(result.tried).toBe(true);
    expect(result.events.map((event: any) => event.available)).toEqual([true, false]);
  });
});

describe("the plan", () => {
  const six = "r1a2,r2a2,r4a2,r8a2,r10a2,r20a2";

  it("has groups, coverage, descriptors and privilege", () => {
    const result = explain("-e", six, "-C", "0-2", ...skylake);
    expect(result.groups.map((g: any) => [g.events.length, g.coverage, g.copies])).toEqual([
      [4, 0.5, 3],
      [2, 0.5, 3],
    ]);
    expect(result.descriptors).toEqual({ count: 18, perThread: false });
    expect(result.privilege.paranoidAtMost).toBe(0);
  });

  it("is for a command if one follows, which is not run", () => {
    const marker = join(scratch(), "ran");
    const levelFor = (event: string) =>
      explain(event, ...skylake, "--", "touch", marker).privilege.paranoidAtMost;
    expect([levelFor("cycles"), levelFor("cycles:u")]).toEqual([1, 2]);
    expect(levelFor("cpu/event=0x3c,any/u")).toBe(0);
    expect(existsSync(marker)).toBe(false);
  });

  it("tells a command that memory traffic needs -a", () => {
    const result = explain("uncore_imc/cas_count_read/", ...skylake, "--", "true");
    expect(result.events[0]).toMatchObject({ config: "0x304", available: false });
    expect(result.events[0].remedy).toContain("-a");
    expect(result.privilege).toBeNull();
  });

  it("shows a hybrid metric's events only on the kind of core that needs them", () => {
    const { events } = explain("retiring", "--cpu", "GenuineIntel-6-97-2");
    expect(new Set(events.map((event: any) => event.pmu))).toEqual(
      new Set(["cpu_core", "cpu_atom"]),
    );
    expect(events.filter((event: any) => !event.available)).toEqual([]);
  });

  it("reads well", () => {
    const { stdout } = pmukit(["explain", "ipc,r180010e", "-e", six, ...skylake]);
    expect(stdout).toMatch(/^ +cmask +0x1 +config:24-31$/m);
    expect(stdout).toMatch(/^ += instructions \/ cycles$/m);
    expect(stdout).toMatch(/^ +1 +cpu +50% /m);
    expect(stdout).toContain("take turns");
    expect(Math.max(...stdout.split("\n").map((line) => line.length))).toBeLessThanOrEqual(100);
  });

  it("keeps a label's control characters from the terminal", () => {
    const { stdout, stderr } = pmukit([
      "explain",
      "-e",
      "cpu/event=1,name='a\u001b[2Jb'/",
      ...skylake,
    ]);
    expect(stdout + stderr).toContain("[2Jb");
    expect(stdout + stderr).not.toContain("\u001b");
  });
});

describe("bad input", () => {
  it.each([
    [["ipcc"], /no event, metric or set called "ipcc".*\n.*ipc/],
    [["cyclse"], /Did you mean cycles/],
    [["x=instrucions/cycles"], /Did you mean instructions/],
    [["cycles", "--cpu", "Pentium"], /Pentium/],
    [["cycles", "--root", "/", ...skylake], /Both a CPU key and a root folder/],
    [["{r1a2,r2a2,r4a2,r8a2,r10a2}", ...skylake], /does not fit: cpu has 4 general and 3 fixed/],
  ])("%j gets one clear error", (args, message) => {
    const { status, stdout, stderr } = pmukit(["explain", ...args]);
    expect({ status, stdout }).toEqual({ status: 2, stdout: "" });
    expect(stderr).toMatch(message);
  });
});

describeWith([sharedData], "under a root folder", () => {
  it("plans for that machine, and opens nothing on this one", () => {
    const root = unpackMachine("skylake-sp-2s", "skylake-sp");
    const result = explain("uncore_imc/cas_count_read/", "--root", root);
    expect(result.tried).toBe(false);
    // Two sockets of six channels.
    expect(result.groups).toMatchObject([{ pmu: "uncore_imc", copies: 12 }]);
  });
});
