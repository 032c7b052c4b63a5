// These commands look at their request more than once, and a pipe can be read only once.
import { readdirSync } from "node:fs";
import { expect, it } from "vitest";
import { startServeThrough } from "../serve/exporters.js";
import { pmukit } from "../support/cli.js";
import { scratch } from "../support/scratch.js";

const piping = (line: string) => ["sh", "-c", `echo ${line} | exec "$@"`, "sh"];

it("serve takes its metrics from a pipe", async () => {
  const through = ["bash", "-c", 'exec "$@" -m @<(echo mine=cycles/2)', "bash"];
  const { page } = await startServeThrough(through, "--simulate", "demo", "-I", "100ms");
  await expect
    .poll(async () => JSON.stringify(await page()), { timeout: 60_000 })
    .toContain("mine");
});

it("a rank takes its events from a pipe, for itself and for its node", () => {
  const folder = scratch();
  const env = {
    OMPI_COMM_WORLD_RANK: "0",
    OMPI_COMM_WORLD_SIZE: "1",
    OMPI_COMM_WORLD_LOCAL_SIZE: "1",
    PMIX_NAMESPACE: `pipe${process.pid}`,
  };
  const record = ["record", "--simulate", "demo", "--event-file", "/dev/stdin"];
  const { status, stderr } = pmukit([...record, "-o", `${folder}/%r.pmk`, "--", "true"], {
    env,
    through: piping("cycles,UNC_M_CAS_COUNT.RD"),
  });
  expect(status, stderr).toBe(0);
  expect(readdirSync(folder)).toHaveLength(2);
});

it.each(["diff", "report"])("%s takes its metrics from a pipe, for both recordings", (command) => {
  const files = ["a", "b"].map((name) => `${scratch()}/${name}.pmk`);
  for (const file of files)
    pmukit(["record", "--simulate", "demo", "--duration", "1s", "-o", file]);
  const { status, stdout, stderr } = pmukit([command, ...files, "-m", "@/dev/stdin"], {
    through: piping("mine=cycles/2"),
  });
  expect(status, stderr).toBe(0);
  expect(stderr).not.toContain("lists no metrics");
  expect(stdout).toContain("mine");
});
