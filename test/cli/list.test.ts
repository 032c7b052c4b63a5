import { expect, it } from "vitest";
import { pmukit } from "../support/cli.js";
import { scratch } from "../support/scratch.js";

const list = (...args: string[]) => JSON.parse(pmukit(["list", "--json", ...args]).stdout);
const names = (entries: any[]) => entries.map((entry) => entry.name);
const named = (entries: any[], name: string) => entries.filter((entry) => entry.name === name);

const withoutPmu = () =>
  scratch({
    "sys/devices/system/cpu/online": "0\n",
    "sys/devices/system/cpu/cpu0/topology/physical_package_id": "0\n",
    "sys/bus/event_source/devices/software/type": "1\n",
  });

it("gives the attribute of an event that works here", () => {
  const result = list("page-faults");
  expect(result).toMatchObject({ schema: 1, simulated: false, tried: true });
  // PERF_COUNT_SW_PAGE_FAULTS in linux/perf_event.h.
  expect(result.events[0]).toMatchObject({
    name: "page-faults",
    pmu: "software",
    config: "0x2",
    config1: "0x0",
    available: true,
  });
});

it("agrees with stat on what can be counted here", () => {
  const asked = ["task-clock", "cycles", "stalled-cycles-backend", "node-prefetches"];
  const { events } = list();
  const { values } = JSON.parse(
    pmukit(["stat", "--json", "-e", asked.join(), "--", "true"]).stderr,
  );
  for (const name of asked) {
    const opened = named(values, name).some(
      (v) => !v.reason || v.reason === "not-counted" || v.value !== null,
    );
    expect([name, named(events, name).some((event) => event.available)]).toEqual([name, opened]);
  }
});

it("keeps what is merely known apart from what works", () => {
  const root = withoutPmu();
  const { events, metrics } = list("--root", root);
  expect(named(events, "cycles")).toMatchObject([{ available: false, reason: "no-pmu" }]);
  expect(named(metrics, "ipc")).toMatchObject([{ available: false, reason: "no-pmu" }]);
  expect(named(metrics, "cpus-used")).toMatchObject([{ available: true, only: "tasks" }]);

  const [works, known] = pmukit(["list", "--root", root]).stdout.split("Known, but not countable");
  expect(works).toContain("task-clock");
  expect(works).not.toContain("branch-misses");
  expect(known).toContain("exposes no PMU");
});

it("searches names and descriptions for every word, in any case", () => {
  const root = withoutPmu();
  expect(names(list("STORAGE", "faults", "--root", root).events)).toEqual(["major-faults"]);
  expect(names(list("m*-faults", "--root", root).events)).toEqual(["minor-faults", "major-faults"]);
  expect(names(list("topdown", "--root", root).metrics)).toContain("backend-bound");
  expect(list("(", "[", "--root", root).events).toEqual([]);
});

it("suggests a name when nothing matches", () => {
  const { stdout, stderr } = pmukit(["list", "task-clokc"]);
  expect(stdout).toBe("");
  expect(stderr).toMatch(/Nothing matches.*\n.*task-clock/);
});

it("lists an event once for each kind of core", () => {
  const { events, tried } = list("instructions", "--cpu", "GenuineIntel-6-97-2");
  expect(tried).toBe(false);
  expect(
    named(events, "instructions")
      .map((event) => event.pmu)
      .sort(),
  ).toEqual(["cpu_atom", "cpu_core"]);
});

it("sums up a crowded PMU by stems that can be searched for", () => {
  const skylake = ["--cpu", "GenuineIntel-6-55-4"];
  const { stdout } = pmukit(["list", ...skylake]);
  expect(stdout).toContain("UOPS_ISSUED.*");
  expect(stdout).not.toContain("UOPS_ISSUED.ANY");
  expect(pmukit(["list", "UOPS_ISSUED.*", ...skylake]).stdout).toMatch(
    /UOPS_ISSUED.ANY +config 0x10e$/m,
  );
});

it("labels a simulated machine, and believes its kernel", () => {
  expect(pmukit(["list", "cycles", "--simulate", "spr"]).stdout).toMatch(/^SIMULATED spr/);
  const { simulated, events } = list("cycles", "--simulate", "spr");
  expect(simulated).toBe(true);
  expect(named(events, "cycles")[0].available).toBe(true);
  expect(named(events, "stalled-cycles-backend")[0].available).toBe(false);
});
