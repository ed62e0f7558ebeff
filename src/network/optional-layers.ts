// The parts that only some networks have. The rest of the runtime imports them from here alone, so that the build can
// bundle each line apart, and an exported module can carry just those that its policy uses.

export { addEncoderKernels } from "../kernels/acting-encoders.js";
export { encodeEntities } from "./encoders/entities.js";
export { encodeGrid } from "./encoders/grid.js";
export { encodeImage } from "./encoders/image.js";
export { addSelfAttention } from "./encoders/self-attention.js";
export { Concat } from "./layers/concat.js";
export { Gru, gateOptions } from "./layers/gru.js";
export { PointerHead } from "./layers/pointer.js";
export { Pooling } from "./layers/pooling.js";
