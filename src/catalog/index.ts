// `policygrad/envs`: the built-in environments. Each export is one, and its name in kebab case is the command's.
export { cartpole } from "./cartpole.js";
export { pendulum } from "./pendulum.js";
