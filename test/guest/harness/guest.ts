import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Recipe } from "./recipe.js";

/** A guest's folders on the host. */
export interface Disks {
  image: string;
  /** Seen at /opt: the installed package and the tests' programs. */
  opt: string;
}

interface StepResult {
  status: number;
  stdout: string;
  stderr: string;
}

/** Guest time is counted in instructions, so only the host can tell that a step hangs. */
const stepTimeoutMs = 180_000;

/** A running emulator. Steps run one at a time, and what one changes the next one sees. */
export class Guest {
  readonly #steps = mkdtempSync(join(tmpdir(), "pmukit-guest-"));
  readonly #emulator: ChildProcessWithoutNullStreams;
  #console = "";
  #stepCount = 0;
  #ended = false;
  #onChange = () => {};

  private constructor(recipe: Recipe, disks: Disks) {
    this.#emulator = spawn(recipe.emulator, emulatorArguments(recipe, disks, this.#steps));
    const append = (text: unknown) => {
      this.#console += text;
      this.#onChange();
    };
    this.#emulator.stdout.on("data", append);
    this.#emulator.stderr.on("data", append);
    this.#emulator.stdin.on("error", append);
    this.#emulator.on("error", append).on("close", () => {
      this.#ended = true;
      this.#onChange();
    });
    process.once("exit", () => this.stop());
  }

  static async boot(recipe: Recipe, disks: Disks) {
    const guest = new Guest(recipe, disks);
    await guest.#statusOf("boot", "the boot");
    return guest;
  }

  /** Runs a script with `sh -e`, as root, in /tmp. */
  async run(script: string): Promise<StepResult> {
    const step = `step-${++this.#stepCount}`;
    const file = join(this.#steps, step);
    writeFileSync(`${file}.sh`, script);
    this.#emulator.stdin.write(`${step}\n`);
    const status = await this.#statusOf(step, script);
    const [stdout, stderr] = [".out", ".err"].map((end) => readFileSync(file + end, "utf8"));
    return { status, stdout: stdout!, stderr: stderr! };
  }

  /** The standard output of a script that has to succeed. */
  async output(script: string) {
    const { status, stdout, stderr } = await this.run(script);
    if (status !== 0) throw new Error(`Status ${status} from: ${script}\n${stdout}${stderr}`);
    return stdout;
  }

  stop() {
    this.#emulator.kill("SIGKILL");
    rmSync(this.#steps, { recursive: true, force: true });
  }

  #statusOf(step: string, what: string) {
    const finished = new RegExp(`finished ${step} with (\\d+)\\.`);
    return new Promise<number>((resolve, reject) => {
      const fail = (why: string) => {
        clearTimeout(timer);
        this.stop();
        reject(new Error(`The guest ${why} during: ${what}\n${this.#console.slice(-4000)}`));
      };
      const timer = setTimeout(fail, stepTimeoutMs, "timed out");
      this.#onChange = () => {
        const status = finished.exec(this.#console)?.[1];
        if (status !== undefined) {
          clearTimeout(timer);
          resolve(Number(status));
        } else if (this.#ended) fail("stopped");
      };
      this.#onChange();
    });
  }
}

function emulatorArguments(recipe: Recipe, disks: Disks, steps: string) {
  const share = (tag: string, path: string, access: string) => [
    "-virtfs",
    `local,path=${path.replaceAll(",", ",,")},mount_tag=${tag},security_model=none${access}`,
  ];
  return [
    ...recipe.machine,
    ...["-smp", recipe.smp ?? "1", "-m", "1024", "-no-reboot"],
    ...["-nic", "none", "-display", "none", "-monitor", "none", "-serial", "stdio"],
    ...["-kernel", join(disks.image, "vmlinuz"), "-initrd", join(disks.image, "initramfs.cpio")],
    ...["-append", `console=${recipe.console} quiet panic=-1 ${recipe.kernelArguments ?? ""}`],
    ...share("root", join(disks.image, "root"), ",readonly=on"),
    ...share("opt", disks.opt, ",readonly=on"),
    ...share("steps", steps, ""),
  ];
}
