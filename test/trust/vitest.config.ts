import { defineConfig } from "vitest/config";
import suite from "../../vitest.config.js";

// `npm run trials`. PMUKIT_TRIALS is the seed of the random cases: give another to try others.
export default defineConfig({
  test: {
    ...suite.test,
    include: ["test/trust/*.{test,trial}.ts"],
    env: { ...suite.test?.env, PMUKIT_TRIALS: process.env.PMUKIT_TRIALS ?? "1" },
    testTimeout: 3_600_000,
  },
});
