import type { Processor } from "../processor.js";
import { pmuv3 } from "./pmuv3.js";

// The events are those of Linux's list for each core. Units outside the cores vary by chip maker.

export const neoverseN1: Processor = {
  name: "Neoverse N1",
  keys: /^0x00000000410fd0c0$/,
  typicalKey: "0x00000000410fd0c0",
  sockets: 1,
  cores: () => ({
    armv8_pmuv3_0: pmuv3(64, { events: 0xf2ae7f3fff0f3en, extendedEvents: 0xfn, slots: 0 }),
  }),
  units: () => ({}),
};

export const neoverseV1: Processor = {
  name: "Neoverse V1",
  keys: /^0x00000000410fd400$/,
  typicalKey: "0x00000000410fd400",
  sockets: 1,
  cores: () => ({
    armv8_pmuv3_0: pmuv3(64, { events: 0xfef2ae7f3fff0f3en, extendedEvents: 0xa7fn, slots: 8 }),
  }),
  units: () => ({}),
};

export const neoverseN2: Processor = {
  name: "Neoverse N2",
  keys: /^0x00000000410fd490$/,
  typicalKey: "0x00000000410fd490",
  sockets: 1,
  cores: () => ({
    armv8_pmuv3_0: pmuv3(64, {
      events: 0xfef2ae7f3fff0f3en,
      extendedEvents: 0x770f0f1a7fn,
      slots: 5,
    }),
  }),
  units: () => ({}),
};

export const neoverseV2: Processor = {
  name: "Neoverse V2",
  keys: /^0x00000000410fd4f0$/,
  typicalKey: "0x00000000410fd4f0",
  sockets: 1,
  cores: () => ({
    armv8_pmuv3_0: pmuv3(72, {
      events: 0xfef2ae7f3fff0f3en,
      extendedEvents: 0x770f0f1a7fn,
      slots: 8,
    }),
  }),
  units: () => ({}),
};
