import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { homedir } from "node:os";
import { basename, join } from "node:path";
import { npm } from "../../support/packing.js";
import { tool } from "../../support/tool.js";
import { debianRelease, openArchive } from "./debian.js";
import type { ImageRecipe } from "./recipe.js";

const cache = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "pmukit-guests");

/** What a guest needs to mount the host's folders, in the order of loading. */
const bootModules = [
  ...["virtio_ring", "virtio", "virtio_pci_modern_dev", "virtio_pci_legacy_dev", "virtio_pci"],
  ...["netfs", "fscache", "9pnet", "9pnet_virtio", "9p"],
];

const readHarness = (name: string) => fs.readFileSync(new URL(name, import.meta.url));

/** A folder with `vmlinuz`, `initramfs.cpio` and `root`, built unless the cache has it. */
export function prepareImage(recipe: ImageRecipe) {
  const key = createHash("sha256").update(JSON.stringify([recipe, debianRelease()]));
  for (const name of ["image.ts", "debian.ts", "init.sh"]) key.update(readHarness(name));
  const image = join(cache, `${recipe.architecture}-${key.digest("hex").slice(0, 12)}`);
  if (fs.existsSync(image)) return image;

  console.log(`Building ${image}; later runs reuse it.`);
  fs.mkdirSync(cache, { recursive: true });
  const work = fs.mkdtempSync(join(cache, "building-"));
  try {
    build(recipe, work);
    // Only a whole image gets its name. Another run may have got there first.
    if (!fs.existsSync(image)) fs.renameSync(join(work, "image"), image);
  } finally {
    fs.rmSync(work, { recursive: true, force: true });
  }
  return image;
}

function build(recipe: ImageRecipe, work: string) {
  const image = join(work, "image");
  const root = join(image, "root");
  const kernel = join(work, "kernel");
  const archive = openArchive(join(work, "apt"), recipe.architecture);

  layOut(root);
  archive.unpack(["busybox-static", ...recipe.packages], root);
  for (const name of ["sh", "env"]) {
    fs.rmSync(join(root, "usr/bin", name), { force: true });
    fs.symlinkSync("busybox", join(root, "usr/bin", name));
  }
  const tarball = npm(work, "pack", "--silent", recipe.node).trim();
  const unpackNode = ["-xf", tarball, "--strip-components=1", "-C", join(root, "usr")];
  tool("tar", [...unpackNode, "package/bin/node"], { cwd: work });

  archive.unpackKernel(kernel);
  const files = tool("find", [kernel, "-type", "f"]).split("\n");
  fs.copyFileSync(files.find((path) => path.includes("/boot/vmlinuz"))!, join(image, "vmlinuz"));
  copyModules(recipe.modules, files, join(root, "modules"));

  const initramfs = join(work, "initramfs");
  const found = copyModules(bootModules, files, join(initramfs, "modules"));
  fs.writeFileSync(join(initramfs, "modules/order"), found.join("\n"));
  fs.copyFileSync(join(root, "usr/bin/busybox"), join(initramfs, "busybox"));
  fs.writeFileSync(join(initramfs, "init"), readHarness("init.sh"), { mode: 0o755 });
  const pack = 'find . | cpio --quiet -o -H newc > "$1"';
  tool("sh", ["-c", pack, "sh", join(image, "initramfs.cpio")], { cwd: initramfs });
}

/** The mount points and users of a root that will be read-only. */
function layOut(root: string) {
  for (const name of ["proc", "sys", "dev", "tmp", "run", "opt", "etc"]) {
    fs.mkdirSync(join(root, name), { recursive: true });
  }
  for (const name of ["bin", "sbin", "lib", "lib64"]) {
    fs.mkdirSync(join(root, "usr", name), { recursive: true });
    fs.symlinkSync(`usr/${name}`, join(root, name));
  }
  const users = "root:x:0:0::/tmp:/bin/sh\nuser:x:1000:1000::/tmp:/bin/sh\n";
  fs.writeFileSync(join(root, "etc/passwd"), users);
}

/** Returns the names that were found; the others are built into this kernel. */
function copyModules(names: string[], kernelFiles: string[], to: string) {
  fs.mkdirSync(to, { recursive: true });
  return names.filter((name) => {
    const file = kernelFiles.find((path) => basename(path, ".xz") === `${name}.ko`);
    if (file) fs.copyFileSync(file, join(to, `${name}.ko`));
    return file;
  });
}
