// The entry file of all the kernels.
export * from "./acting";
export { logarithm, reluBackward, tanhBackward } from "./functions";
export { gruCellBackward } from "./gru";
export { adam, axpy, clear, sumOfSquares } from "./optimize";
export { transpose } from "./rows";
export { softmaxGradient } from "./softmax";
