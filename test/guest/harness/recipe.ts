/** What goes into a guest's image. Any change to it makes a new image. */
export interface ImageRecipe {
  /** As Debian names it. */
  architecture: string;
  /** Debian packages, unpacked with all that they depend on. No maintainer script runs. */
  packages: string[];
  /** Kernel modules that a step can load with `insmod /modules/NAME.ko`. */
  modules: string[];
  /** The npm package that holds Node for this architecture. */
  node: string;
}

/** All that tells one kind of guest from another. */
export interface Recipe {
  /** Also the folder, beside the harness, that holds its tests and their `programs`. */
  name: string;
  image: ImageRecipe;
  emulator: string;
  /** The emulator's arguments that describe the machine, apart from its CPU count. */
  machine: string[];
  /** QEMU's `-smp`. Default: one CPU. */
  smp?: string;
  /** More for the kernel's command line. */
  kernelArguments?: string;
  /** The guest's name for its first serial port. */
  console: string;
  /** A C compiler on the host that builds for the guest. */
  compiler: string;
}
