// The entry file of the kernels that a policy needs to act.
export { exponential, relu, tanh } from "./functions";
export { gate } from "./gates";
export { multiply } from "./multiply";
export { addHotRows, normalizeRows } from "./rows";
export { softmax } from "./softmax";
