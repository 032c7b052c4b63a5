import { expect, it } from "vitest";
import { describeWith } from "../support/needs.js";
import { ownCounting, startPmukit } from "../support/workload.js";

describeWith([ownCounting], "stat, when the reader of its results has left", () => {
  it.each([[[]], [["--per", "thread"]]])(
    "ends quietly with the command's status %j",
    async (per) => {
      const { child, ended } = startPmukit(["stat", "-e", "task-clock", ...per, "-o", "-", "cat"]);
      child.stdout.destroy();
      child.stdin.end();
      expect(await ended).toMatchObject({ status: 0, stderr: "" });
    },
  );
});
