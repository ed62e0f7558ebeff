// `policygrad/runtime`: inference only, for a shipped game.
export { PolicygradError } from "./base/errors.js";
export { type ActOptions, loadPolicy, type Policy } from "./policy/policy.js";
