import type { Field } from "../../host/field.js";
import type { AccessFailure, Address, Devices, Host } from "../../host/host.js";
import { append } from "../../model/multimap.js";
import type { Plan } from "../../model/plan.js";
import type { Hole } from "../../model/run.js";
import type { Absence } from "../../model/value.js";
import type { Outlet, Tap } from "../../model/wiring.js";
import { type FieldBlock, sourceBlock } from "../field-blocks.js";
import type { Source } from "../source.js";
import { whyUnread } from "./reading.js";
import { unsupported } from "./survey.js";

interface OpenTap {
  readonly counter: number;
  readonly tap: Tap;
  readonly field: Field;
}

function accessOf(outlet: Outlet): Field["access"] {
  if (outlet.space === "file") return "text";
  if (outlet.space === "msr") return "word";
  if (outlet.space === "pci") return outlet.bytes === 8 ? "halves" : "half";
  return outlet.bytes === 8 ? "mapped-word" : "mapped-half";
}

function fieldOf(devices: Devices, { outlet, shift, bits, ceiling, wrap }: Tap): Field | Absence {
  const address: Address | AccessFailure =
    outlet.space === "file" ? devices.textAddress(outlet.path) : devices.address(outlet);
  if (!("errno" in address)) {
    return { ...address, access: accessOf(outlet), shift, bits, ceiling, modulus: wrap?.modulus };
  }
  if (outlet.space !== "file") return whyUnread(outlet, address);
  return unsupported(`${outlet.path} cannot be opened (${address.errno})`);
}

/** A driver can fail or stall on one file, so only the registers of one place share a block. */
function blockKey({ outlet, place }: Tap): string {
  return JSON.stringify([outlet.space === "file" ? outlet.path : outlet.space, place]);
}

function blockOf(members: readonly OpenTap[]): FieldBlock {
  const { place, outlet } = (members[0] as OpenTap).tap;
  const wraps = members.flatMap(({ tap }) => tap.wrap?.leastNs ?? []);
  return {
    place,
    cpu: outlet.space === "msr" ? outlet.cpu : -1,
    // In order of address, two fields of one register are neighbours and share its read.
    values: members.toSorted((a, b) => a.field.offset - b.field.offset),
    ...(wraps.length > 0 && { wrapNs: Math.min(...wraps) }),
  };
}

/** Opens the counters of a plan that are wired to registers and sysfs files. It changes nothing. */
export function driver({ host }: { readonly host: Host }, plan: Plan): Source {
  const blocks = new Map<string, OpenTap[]>();
  const holes: Hole[] = [];
  for (const [counter, { encoding }] of plan.counters.entries()) {
    for (const gap of encoding?.wiring?.gaps ?? []) holes.push({ counter, ...gap });
    for (const tap of encoding?.wiring?.taps ?? []) {
      const field = fieldOf(host.devices, tap);
      if ("reason" in field) holes.push({ counter, place: tap.place, absent: field });
      else append(blocks, blockKey(tap), { counter, tap, field });
    }
  }
  return { blocks: [...blocks.values()].map((members) => sourceBlock(blockOf(members))), holes };
}
