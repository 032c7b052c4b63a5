// Tries each way of reaching a register, and prints the values or the errors as one line of JSON.
import { measure, PmuError } from "pmukit";

/** The emulated chipset's SATA controller, 8086:2922. Its memory's address is at offset 0x24. */
const sata = "config=0x2922";

const attempts = {
  read: { events: ["thread_msr/config=0xc0000103/"], sockets: [1] },
  pci: { events: [`pcicfg/${sata},config1=0x80/`] },
  memory: { events: [`mmio/${sata},config1=0x10,config3=0x0c140c0024/`], access: "direct" },
  program: { events: ["uncore_pcu/event=1/"], sockets: [1], access: "direct" },
};

async function attempt(options) {
  try {
    const { counts } = await measure(() => {}, { scope: "system", strict: true, ...options });
    const parts = counts.by("cpu").length > 0 ? counts.by("cpu") : [counts];
    return { values: parts.map((part) => part.get(options.events[0]).value) };
  } catch (error) {
    if (!(error instanceof PmuError)) throw error;
    return { code: error.code, message: error.message, remedy: error.remedy };
  }
}

const outcomes = {};
for (const [name, options] of Object.entries(attempts)) outcomes[name] = await attempt(options);
console.log(JSON.stringify(outcomes));
