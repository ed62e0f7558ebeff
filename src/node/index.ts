// `policygrad` in Node: the library, with environments from files and Gymnasium, and on workers.
import { enableRelaxedSimd } from "./relaxed-simd.js";

enableRelaxedSimd();

export * from "../index.js";
export { type EnvLocation, evaluate, loadEnv, train } from "./library.js";
