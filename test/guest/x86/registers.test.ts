import { beforeAll, describe, expect, it } from "vitest";
import { asUser, stat } from "../harness/results.js";
import { describeGuest } from "../harness/suite.js";
import { x86 } from "./recipe.js";

const allowWrites = "/sys/module/msr/parameters/allow_writes";
const lockdown = "/sys/kernel/security/lockdown";

/** IA32_TSC_AUX, into which Linux puts each CPU's number and, from bit 12, its node. */
const whoAmI = "thread_msr/config=0xc0000103/";

// The steps build on one another: a module is loaded once, and lockdown lasts until a reboot.
describeGuest(x86, "registers", (guest) => {
  /** What the library says to each way of reaching a register, and the doctor's checks by name. */
  async function attempts(through = "") {
    const script = `${through} node /opt/programs/attempts.mjs; ${through} pmukit doctor --json || true`;
    const [outcomes, { checks }] = (await guest.output(script)).trim().split("\n").map(parse);
    return { ...outcomes, doctor: Object.fromEntries(checks.map((is: any) => [is.name, is])) };
  }
  const parse = (line: string) => JSON.parse(line);

  beforeAll(() => guest.output("mount -t securityfs none /sys/kernel/security"));

  it("without the msr module, names it", async () => {
    const { read, program, doctor } = await attempts();
    expect(read.code).toBe("not-counted");
    expect(program.message).toContain("/dev/cpu/0/msr does not exist");
    for (const { remedy } of [read, program, doctor.msr]) expect(remedy).toContain("modprobe msr");
    expect(doctor.msr.status).toBe("limited");
  });

  describe("with the msr module", () => {
    beforeAll(() => guest.output("insmod /modules/msr.ko"));

    it("reads each MSR on its own CPU", async () => {
      const { values } = await stat(guest, `-a --per cpu -e ${whoAmI} --duration 100ms`);
      expect(values.map(({ where, value }: any) => [where.cpu, value])).toEqual([
        [0, 0x0000],
        [1, 0x0001],
        [2, 0x1002],
        [3, 0x1003],
      ]);
    });

    it("catches a write that the emulator accepts and drops, and leaves no journal", async () => {
      const { read, pci, program, doctor } = await attempts();
      expect(read).toEqual({ values: [0x1002, 0x1003] });
      expect(pci.values).toHaveLength(1);
      expect(program.code).toBe("unsupported");
      expect(program.message).toMatch(/MSR 0x711 of CPU 2\) reads back 0x0 after 0x400001 was/);
      expect(program.remedy).toContain("hypervisor");
      for (const name of ["msr", "capabilities", "lockdown", "leftovers"]) {
        expect(doctor[name]).toMatchObject({ status: "ok" });
      }
    });

    it("tells an ordinary user that the device is closed", async () => {
      const { read, pci, program, doctor } = await attempts(asUser());
      expect(program.message).toContain("may not be opened (EACCES)");
      expect(doctor.capabilities.text).toContain("may not be opened (EACCES)");
      expect(pci.remedy).toContain("CAP_SYS_ADMIN");
      for (const { code, remedy } of [read, pci, program]) {
        expect(code).toBe("permission-denied");
        expect(remedy).toContain("as root");
      }
    });

    it("names the capability once the file's mode allows all", async () => {
      await guest.output("chmod 666 /dev/cpu/*/msr");
      const { read, program, doctor } = await attempts(asUser());
      expect(read.remedy).toContain("CAP_SYS_RAWIO");
      expect(program.message).toContain("needs CAP_SYS_RAWIO");
      expect(doctor.capabilities).toMatchObject({ status: "limited" });
      expect(doctor.capabilities.text).toContain("needs CAP_SYS_RAWIO");
    });

    it("reads with that capability, and names what else is lacking", async () => {
      const { read, program, doctor } = await attempts(asUser("sys_rawio"));
      expect(read).toEqual({ values: [0x1002, 0x1003] });
      expect(program.message).toContain("lock and the journal in /run/pmukit");
      expect(doctor.capabilities.text).toContain("CAP_SYS_ADMIN");
    });

    it("names allow_writes when that is off", async () => {
      await guest.output(`echo off > ${allowWrites}`);
      const { program, doctor } = await attempts();
      await guest.output(`echo on > ${allowWrites}`);
      expect(program.code).toBe("permission-denied");
      for (const { remedy } of [program, doctor.lockdown]) {
        expect(remedy).toContain(`"on" to ${allowWrites}`);
      }
    });

    it("names lockdown, under which reads still work", async () => {
      await guest.output(`echo integrity > ${lockdown}`);
      const { read, memory, program, doctor } = await attempts();
      expect(read).toEqual({ values: [0x1002, 0x1003] });
      expect(memory.remedy).toContain("locked down");
      expect(program.code).toBe("permission-denied");
      expect(program.message).toContain("locked down (integrity)");
      expect(program.remedy).toContain("--access kernel");
      expect(doctor.lockdown.text).toContain("locked down (integrity)");
      expect(doctor.leftovers.status).toBe("ok");
    });
  });
});
