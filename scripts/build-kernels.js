// Compiles the AssemblyScript kernels, and embeds each binary in a module so that bundlers need no set-up.
import { mkdirSync, writeFileSync } from "node:fs";
import asc from "assemblyscript/asc";

const FOLDER = "src/kernels";
// Learning memory is shared: it can then grow without detaching the typed arrays that look into it.
const SHARED = ["--enable", "threads", "--sharedMemory", "--maximumMemory", "32768"];
const BUILDS = {
  acting: ["acting.ts"],
  portable: ["learning.ts", ...SHARED],
  fma: ["learning.ts", ...SHARED, "--enable", "relaxed-simd"],
};

/** Inlines every helper, so that a tile's sizes become constants, then merges the loads that this repeats. */
class InlineEverything {
  afterCompile(module) {
    this.binaryen.setAlwaysInlineMaxSize(100_000);
    this.binaryen.setOptimizeLevel(3);
    this.binaryen.setTrapsNeverHappen(true);
    // A kernel that another calls has a loop of its own, so a second copy of it would only add bytes.
    for (const kernel of ["exponential", "logarithm", "tanh"]) {
      this.binaryen.setPassArgument("no-inline", `*/${kernel}`);
      module.runPasses(["no-inline"]);
    }
    module.runPasses(["inlining-optimizing", "inlining-optimizing", "precompute-propagate", "optimize-instructions"]);
    module.runPasses(["simplify-locals", "vacuum", "merge-blocks", "local-cse"]);
  }
}

mkdirSync(`${FOLDER}/built`, { recursive: true });
for (const [name, [entry, ...flags]] of Object.entries(BUILDS)) {
  const common = "-O3 --enable simd --runtime stub --noAssert --importMemory --noExportMemory --disableWarning 112";
  const { error } = await asc.main([`${FOLDER}/assembly/${entry}`, "-o", name, ...common.split(" "), ...flags], {
    stderr: process.stderr,
    transforms: [InlineEverything],
    writeFile(_, binary) {
      // As numbers, the bytes gzip smaller than in base64.
      writeFileSync(`${FOLDER}/built/${name}.ts`, `export const ${name}Binary = new Uint8Array([${binary}]);\n`);
    },
  });
  if (error) throw error;
}
