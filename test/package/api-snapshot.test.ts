import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { pmukit } from "../support/cli.js";
import { repository } from "../support/needs.js";

it("exports what the snapshots in api/ say", () => {
  const run = spawnSync("node_modules/.bin/tsx", ["scripts/api-snapshot.ts"], {
    cwd: repository,
    encoding: "utf8",
  });
  expect(run.status, run.stdout + run.stderr).toBe(0);
});

it("gives the version of package.json", () => {
  const { version } = JSON.parse(readFileSync(join(repository, "package.json"), "utf8"));
  expect(pmukit(["--version"]).stdout).toBe(`pmukit ${version}\n`);
});
