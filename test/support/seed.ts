import fc from "fast-check";

fc.configureGlobal({ seed: Number(process.env.PMUKIT_TRIALS ?? 20261225) });
