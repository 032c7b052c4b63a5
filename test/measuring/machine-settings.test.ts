import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { bareMachine, put } from "../sensors/support.js";
import { pmukit } from "../support/cli.js";
import { describeWith } from "../support/needs.js";
import { ownCounting } from "../support/workload.js";

describeWith([ownCounting], "the NMI watchdog", () => {
  it("is on during a run that could use its counter, and afterwards", () => {
    const setting = "proc/sys/kernel/nmi_watchdog";
    const root = put(bareMachine(), { [setting]: 1, "sys/bus/event_source/devices/cpu/type": 4 });
    const events = "task-clock,cycles,cycles:u,r1c4,r1c5,r1d1,r2d1";
    const { stdout } = pmukit(["stat", "-e", events, "cat", join(root, setting)], {
      env: { PMUKIT_ROOT: root },
    });
    expect([stdout, readFileSync(join(root, setting), "utf8")]).toEqual(["1\n", "1\n"]);
  });
});
