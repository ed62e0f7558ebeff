import type { AlgorithmName } from "../options/options.js";
import { a2c } from "./a2c.js";
import type { Algorithm } from "./algorithm.js";
import { ppo } from "./ppo.js";
import { reinforce } from "./reinforce.js";

/** With `satisfies`, "go to definition" on an algorithm's method leads to the implementations. */
export const algorithms = { ppo, a2c, reinforce } satisfies Record<AlgorithmName, Algorithm>;
