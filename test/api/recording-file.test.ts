import { closeSync, readdirSync, symlinkSync } from "node:fs";
import { expect, it, onTestFinished, vi } from "vitest";
import { createRecordingFile } from "../../src/api/recording-file.js";
import { scratch } from "../support/scratch.js";

function inNewFolderAtNoon() {
  const before = process.cwd();
  process.chdir(scratch());
  vi.setSystemTime(new Date(2026, 11, 25, 12));
  onTestFinished(() => {
    process.chdir(before);
    vi.useRealTimers();
  });
}

function create() {
  const { fd, path } = createRecordingFile(undefined, false);
  closeSync(fd);
  return path;
}

it("gives recordings that start in the same second a file each", () => {
  inNewFolderAtNoon();
  const paths = [create(), create(), create(), create()];
  expect(paths.slice(0, 2)).toEqual([
    "pmukit-20261225-120000.pmk",
    `pmukit-20261225-120000-${process.pid}.pmk`,
  ]);
  expect(readdirSync(".")).toHaveLength(4);
});

it("moves on from a name that looked free but is taken", () => {
  inNewFolderAtNoon();
  // To a look that follows links, this is what a rival's file is just before it is made.
  symlinkSync("nowhere", "pmukit-20261225-120000.pmk");
  expect(create()).toBe(`pmukit-20261225-120000-${process.pid}.pmk`);
});
