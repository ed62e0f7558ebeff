// `policygrad` in Node: the library, with threads, a BLAS, and environments from files and Gymnasium.
import { installNode } from "./machine.js";

installNode();

export * from "../index.js";
export { type EnvLocation, evaluate, loadEnv, train } from "./library.js";
