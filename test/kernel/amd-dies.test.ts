import { describe, expect, it } from "vitest";
import { describeMachine } from "../../src/api/index.js";
import { across, bareMachine, put, setMsrs, valuesBy } from "../sensors/support.js";

const cpus = [0, 1, 2, 3];

/** Two sockets of two dies, with a CPU on each. Newer kernels call each of AMD's chiplets a die. */
function fourDies(identity: Parameters<typeof bareMachine>[0]) {
  const topology = cpus.flatMap((cpu) => [
    [`sys/devices/system/cpu/cpu${cpu}/topology/physical_package_id`, cpu >> 1],
    [`sys/devices/system/cpu/cpu${cpu}/topology/die_id`, cpu],
  ]);
  return put(bareMachine({ sockets: 4, ...identity }), Object.fromEntries(topology));
}

const genoa = () => fourDies({ vendor: "AuthenticAMD", family: 25, model: 0x11 });
const cascadeLakeAp = () => fourDies({});

/** The energy of each socket when the register gains one joule on every CPU. */
async function joules(root: string, unitAt: number, energyAt: number) {
  const set = (steps: bigint) => {
    // In a plain file, the energy register of AMD overlaps the upper bytes of the unit's.
    for (const cpu of cpus) setMsrs(root, cpu, { [unitAt]: 16n << 8n, [energyAt]: steps });
  };
  set(1n << 16n);
  const counts = await across({ root, events: ["energy-pkg"] }, () => set(2n << 16n));
  return valuesBy(counts, "socket", "energy-pkg");
}

describe("a socket with several dies", () => {
  it("has one energy register on AMD, and one for each die on Intel", async () => {
    expect(await joules(genoa(), 0xc0010299, 0xc001029b)).toEqual([1, 1]);
    expect(await joules(cascadeLakeAp(), 0x606, 0x611)).toEqual([2, 2]);
  });

  it("has its power PMU read once on AMD, even if the kernel lists every die", async () => {
    const power = async (root: string) => {
      const folder = "sys/bus/event_source/devices/power";
      put(root, { [`${folder}/type`]: 11, [`${folder}/cpumask`]: "0-3" });
      return (await describeMachine({ root })).units.find(({ name }) => name === "power");
    };
    expect(await power(genoa())).toMatchObject({ cpus: [0, 2], scope: "socket" });
    expect(await power(cascadeLakeAp())).toMatchObject({ cpus, scope: "die" });
  });

  it("has the temperature of its own k10temp chip", async () => {
    const chip = (number: number, celsius: number) => ({
      [`sys/class/hwmon/hwmon${number}/name`]: "k10temp",
      [`sys/class/hwmon/hwmon${number}/device/uevent`]: `PCI_SLOT_NAME=0000:00:${18 + number}.3`,
      [`sys/class/hwmon/hwmon${number}/temp1_label`]: "Tctl",
      [`sys/class/hwmon/hwmon${number}/temp1_input`]: 1000 * celsius,
    });
    const root = put(genoa(), { ...chip(0, 40), ...chip(1, 70) });
    const counts = await across({ root, events: ["package-temp"] });
    expect(valuesBy(counts, "socket", "package-temp")).toEqual([40, 70]);
  });
});
