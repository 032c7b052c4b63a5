import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { tool } from "../../support/tool.js";

/** The host's Debian release, such as `bookworm`, which guests share. Undefined on other systems. */
export function debianRelease() {
  const text = existsSync("/etc/os-release") ? readFileSync("/etc/os-release", "utf8") : "";
  return /^ID=debian$/m.test(text) ? /^VERSION_CODENAME=(\w+)$/m.exec(text)?.[1] : undefined;
}

/** The host's own sources for Debian itself, without those of third parties. */
function sourceList() {
  const release = debianRelease();
  const suite = new RegExp(` (${release}|stable|oldstable)(-updates|-security)? main$`);
  const format = "deb $(REPO_URI) $(RELEASE) $(COMPONENT)";
  const targets = tool("apt-get", ["indextargets", "--no-release-info", "--format", format]);
  const lines = new Set(targets.split("\n").filter((line) => suite.test(line)));
  if (lines.size === 0) throw new Error(`apt has no source for Debian ${release}.`);
  return `${[...lines].join("\n")}\n`;
}

/** Debian's archive for one architecture. All of apt's state is in `folder`; the host's is untouched. */
export function openArchive(folder: string, architecture: string) {
  const downloads = join(folder, "cache/archives");
  for (const path of ["state/lists/partial", "cache/archives/partial", "empty"]) {
    mkdirSync(join(folder, path), { recursive: true });
  }
  writeFileSync(join(folder, "status"), "");
  writeFileSync(join(folder, "sources.list"), sourceList());
  const options = [
    `APT::Architecture=${architecture}`,
    `APT::Architectures::=${architecture}`,
    "APT::Install-Recommends=false",
    "Acquire::Languages=none",
    "Acquire::Retries=3",
    "Debug::NoLocking=true",
    `Dir::State=${folder}/state`,
    `Dir::State::status=${folder}/status`,
    `Dir::Cache=${folder}/cache`,
    `Dir::Etc::sourcelist=${folder}/sources.list`,
    `Dir::Etc::sourceparts=${folder}/empty`,
  ].flatMap((option) => ["-o", option]);
  const apt = (file: string, ...args: string[]) =>
    tool(file, [...options, ...args], { cwd: downloads });

  function unpackDownloads(root: string) {
    const script = 'dpkg-deb --fsys-tarfile "$1" | tar -x --keep-directory-symlink -C "$2"';
    mkdirSync(root, { recursive: true });
    for (const name of readdirSync(downloads).filter((file) => file.endsWith(".deb"))) {
      tool("sh", ["-c", script, "sh", join(downloads, name), root]);
      rmSync(join(downloads, name));
    }
  }

  apt("apt-get", "update");
  return {
    /** Unpacks packages, with all that they depend on. */
    unpack(packages: string[], root: string) {
      apt("apt-get", "install", "--download-only", "--yes", ...packages);
      unpackDownloads(root);
    },
    /** Unpacks the current kernel alone. */
    unpackKernel(root: string) {
      const depends = apt("apt-cache", "depends", `linux-image-${architecture}`);
      apt("apt-get", "download", /Depends: (linux-image-\S+)/.exec(depends)![1]!);
      unpackDownloads(root);
    },
  };
}
