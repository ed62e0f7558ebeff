// The entry file of the kernels that a policy needs to act.
export { exponential, relu, tanh } from "./functions";
export { gemm } from "./gemm";
export { gruCell } from "./gru";
export { embeddingBag, normalizeRows } from "./rows";
export { softmax } from "./softmax";
