// The entry file of all the kernels.
export * from "./acting";
export { logarithm, reluBackward, tanhBackward } from "./functions";
export { gateBackward } from "./gates";
export { adam, ascend, clear, sumOfSquares } from "./optimize";
export { transpose } from "./rows";
export { softmaxGradient } from "./softmax";
