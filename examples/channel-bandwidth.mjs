// Memory bandwidth of every channel, while this program copies a large buffer.
//
//   sudo node examples/channel-bandwidth.mjs
//   PMUKIT_SIMULATE=demo node examples/channel-bandwidth.mjs
import { openMonitor, PmuError } from "pmukit";

const [reads, writes] = ["memory-read-bandwidth", "memory-write-bandwidth"];

function copyFor(ms) {
  const [from, to] = [Buffer.alloc(128 << 20, 1), Buffer.alloc(128 << 20)];
  for (const end = Date.now() + ms; Date.now() < end; ) from.copy(to);
}

function format({ value, unit, status, reason }) {
  if (value === null) return reason;
  return `${value.toFixed(2).padStart(7)} ${unit}${status === "exact" ? "" : ` (${status})`}`;
}

function print(label, counts) {
  const [read, written] = [reads, writes].map((name) => format(counts.get(name)));
  console.log(`${label.padEnd(26)} read ${read}   written ${written}`);
}

async function main() {
  // Memory controllers serve a whole socket, so the traffic of other programs is counted too.
  const monitor = await openMonitor({ metrics: [reads, writes], scope: "system", strict: true });
  const before = monitor.read();
  copyFor(500);
  const counts = monitor.read().since(before);
  monitor.close();

  if (counts.simulated) console.log("SIMULATED: these figures are a model's, not this program's.");
  for (const socket of counts.by("socket")) {
    print(`socket ${socket.location.socket}`, socket);
    // Where pmukit does not know which channel a unit serves, the unit's name has to do.
    const channels = socket.by("channel");
    for (const part of channels.length > 0 ? channels : socket.by("unit")) {
      const { controller, channel, unit } = part.location;
      print(`  ${unit ?? `controller ${controller} channel ${channel}`}`, part);
    }
  }
}

try {
  await main();
} catch (error) {
  if (!(error instanceof PmuError)) throw error;
  console.error(`${error.message}\n${error.remedy}`);
  console.error("To try this program on a simulated machine, set PMUKIT_SIMULATE=demo.");
  process.exitCode = 1;
}
