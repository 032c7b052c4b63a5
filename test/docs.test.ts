import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, it } from "vitest";
import { describeWith, repository } from "./support/needs.js";
import { scratch } from "./support/scratch.js";
import { ownCounting } from "./support/workload.js";

const docs = readdirSync(join(repository, "docs")).filter((name) => name.endsWith(".md"));
const pages = ["README.md", ...docs.map((name) => `docs/${name}`)];
const textOf = (page: string) => readFileSync(join(repository, page), "utf8");

it("links only to files that exist", () => {
  const broken = pages.flatMap((page) =>
    [...textOf(page).matchAll(/\]\((?!https?:|#)([^)#]+)/g)]
      .filter(([, target]) => !existsSync(join(repository, dirname(page), target!)))
      .map(([, target]) => `${page}: ${target}`),
  );
  expect(broken).toEqual([]);
});

describeWith([ownCounting], "the programs in the manual", () => {
  const programs = pages.flatMap((page) =>
    [...textOf(page).matchAll(/```js\n(import .*?)```/gs)].map(([, code], at) => [
      page,
      at + 1,
      code!,
    ]),
  );

  it.each(programs)("%s, number %i, runs and prints", (_, __, code) => {
    const cwd = scratch({ "example.mjs": code as string });
    mkdirSync(join(cwd, "node_modules"));
    symlinkSync(repository, join(cwd, "node_modules/pmukit"));
    const run = spawnSync(process.execPath, ["example.mjs"], { cwd, encoding: "utf8" });
    expect(run).toMatchObject({ status: 0, stderr: "", stdout: expect.stringMatching(/\S/) });
  });
});
