import { join } from "node:path";
import { expect, it } from "vitest";
import { repository } from "../support/needs.js";
import { scratch } from "../support/scratch.js";
import { tool } from "../support/tool.js";

it.runIf(process.arch === "x64")("rdpmc follows the protocol of the kernel's page", () => {
  const program = join(scratch(), "rdpmc_test");
  const sources = [
    join(import.meta.dirname, "rdpmc_test.c"),
    join(repository, "native/user_read.c"),
  ];
  tool("cc", ["-O2", "-D_GNU_SOURCE", "-Wall", "-Wextra", "-Werror", "-o", program, ...sources]);
  expect(tool(program, []).match(/^ok /gm)).toHaveLength(5);
});
