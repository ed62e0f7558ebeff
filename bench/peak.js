// The most that one core does of our matrix product, in GFLOP/s, on sizes that stay in its cache.
import { build } from "esbuild";
import "policygrad";

const { outputFiles } = await build({
  stdin: {
    contents: 'export * from "./kernels/backends.ts"; export * from "./node/platform/accelerators.ts";',
    resolveDir: "src",
  },
  define: { "import.meta.url": JSON.stringify(import.meta.url) },
  bundle: true,
  platform: "node",
  format: "esm",
  write: false,
});
const { openLearningArena, loadAccelerator } = await import(
  `data:text/javascript,${encodeURIComponent(outputFiles[0].text)}`
);

const peaks = {};
for (const backend of ["fma", "native"]) {
  const arena = await openLearningArena("fma", backend === "fma" ? undefined : loadAccelerator(backend));
  const [product, left, right] = [1, 2, 3].map(() => ({
    address: arena.allocate(Float32Array, 128 * 64).fill(0.01).byteOffset,
    columns: 64,
    stride: 64,
  }));
  const rates = Array.from({ length: 50 }, () => {
    const started = performance.now();
    for (let call = 0; call < 1000; call++) arena.kernels.gemm(product, left, right, 128, { ...left, stride: 0 }, 0);
    return (2 * 128 * 64 * 64 * 1000) / (performance.now() - started) / 1e6;
  });
  peaks[backend] = Math.max(...rates);
}
console.log(JSON.stringify(peaks));
