// `policygrad` in Node.
import { enableRelaxedSimd } from "./relaxed-simd.js";

enableRelaxedSimd();

export * from "../index.js";
