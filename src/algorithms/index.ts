import type { AlgorithmName } from "../options/options.js";
import { a2c } from "./a2c.js";
import type { Algorithm } from "./algorithm.js";
import { ppo } from "./ppo.js";
import { reinforce } from "./reinforce.js";

export const algorithms: Record<AlgorithmName, Algorithm> = { ppo, a2c, reinforce };
