import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { commands } from "../../src/cli/commands.js";
import { pmukit } from "../support/cli.js";
import { describeWith, program } from "../support/needs.js";
import { openTerminal } from "./tmux.js";

const shells = {
  bash: ["bash --norc --noprofile", ""],
  zsh: ["zsh -f", "bindkey -e; autoload compinit; compinit -u -D; "],
};

const cases = [
  ["pmukit rec", "pmukit record"],
  ["pmukit diff --fail-a", "pmukit diff --fail-above"],
  ["pmukit report my-rec", "pmukit report my-recording.pmk"],
  ["pmukit export --format=parq", "pmukit export --format=parquet"],
  ["pmukit stat --per reg", "pmukit stat --per region"],
  ["pmukit top -m topd", "pmukit top -m topdown"],
  ["pmukit stat -e cycles:u,page-fa", "pmukit stat -e cycles:u,page-faults"],
  ["pmukit stat -e MEM_LOAD_RETIRED.L3_M", "pmukit stat -e mem_load_retired.l3_miss"],
  ["pmukit stat -a -- pmuk", "pmukit stat -a -- pmukit"],
  ["pmukit completion z", "pmukit completion zsh"],
];

for (const [name, [shell, setup]] of Object.entries(shells)) {
  describeWith([program("tmux"), program(name)], name, () => {
    it("completes commands, flags, files and names", async () => {
      const terminal = openTerminal(120, 24, shell);
      writeFileSync(join(terminal.folder, "my-recording.pmk"), "");
      terminal.type(
        `${setup}export PMUKIT_SIMULATE=skx16; source <(pmukit completion ${name}); echo is $?\n`,
      );
      await terminal.shows(/^is 0$/m);
      const line = () =>
        terminal.screen().trim().split("\n").at(-1)?.toLowerCase().replace(/=$/, "");
      for (const [typed, completed] of cases) {
        terminal.keys("C-u");
        terminal.type(`${typed}\t`);
        await terminal.eventually(line).toBe(`$ ${completed}`);
      }
    });
  });
}

it("knows every flag of every command", async () => {
  const script = pmukit(["completion", "bash"]).stdout;
  for (const { name, load } of commands) {
    const flags = (await load()).command.flags.map((flag) => `--${flag}`);
    expect(script).toContain(`${name}) flags="${flags.join(" ")}"`);
  }
});

it("refuses another shell", () => {
  expect(pmukit(["completion", "fish"])).toMatchObject({
    status: 2,
    stdout: "",
    stderr: expect.stringContaining("completion zsh"),
  });
});
