// The kernels as TypeScript sees them. `assembly/` documents each. Addresses are in bytes, strides in elements.
type Address = number;

/** As the start of a product, it stands for zeros. */
export const ZEROS: Address = 0;

export interface ActingKernels {
  multiply(
    product: Address,
    productStride: number,
    start: Address,
    startStride: number,
    left: Address,
    leftStride: number,
    leftStep: number,
    right: Address,
    rightStride: number,
    rows: number,
    depth: number,
    columns: number,
  ): void;
  addHotRows(
    block: Address,
    table: Address,
    stride: number,
    hot: Address,
    perRow: number,
    rows: number,
    backward: 0 | 1,
  ): void;
  normalizeRows(
    inputs: Address,
    inputStride: number,
    observations: Address,
    observationStride: number,
    rows: Address,
    count: number,
    columns: number,
    mean: Address,
    scale: Address,
    limit: number,
  ): void;
  tanh(values: Address, count: number): void;
  relu(values: Address, count: number): void;
  softmax(
    probabilities: Address,
    logs: Address,
    sums: Address,
    logits: Address,
    stride: number,
    step: number,
    masks: Address,
    rows: Address,
    count: number,
    choices: Address,
    parts: number,
    categories: number,
    coldness: number,
  ): void;
  gate(
    after: Address,
    before: Address,
    stateStride: number,
    gates: Address,
    fromInput: Address,
    fromState: Address,
    gateStride: number,
    rows: number,
    size: number,
  ): void;
  exponential(values: Address, count: number): void;
}

export interface LearningKernels extends ActingKernels {
  softmaxGradient(
    gradient: Address,
    stride: number,
    step: number,
    probabilities: Address,
    logs: Address,
    samples: Address,
    sampleStride: number,
    rows: Address,
    weights: Address,
    count: number,
    choices: Address,
    parts: number,
    bonus: number,
  ): number;
  gateBackward(
    gradient: Address,
    before: Address,
    stateStride: number,
    gates: Address,
    fromState: Address,
    toInput: Address,
    toState: Address,
    gateStride: number,
    rows: number,
    size: number,
  ): void;
  logarithm(values: Address, count: number): void;
  tanhBackward(gradients: Address, outputs: Address, count: number): void;
  reluBackward(gradients: Address, outputs: Address, count: number): void;
  transpose(to: Address, toStride: number, from: Address, fromStride: number, rows: number, columns: number): void;
  clear(values: Address, count: number): void;
  sumOfSquares(values: Address, count: number): number;
  ascend(parameters: Address, gradient: Address, count: number, rate: number): void;
  adam(
    parameters: Address,
    gradient: Address,
    means: Address,
    squares: Address,
    count: number,
    meanDecay: number,
    meanShare: number,
    squareDecay: number,
    rootShare: number,
    leastRatio: number,
    rate: number,
    epsilon: number,
  ): void;
}

/** Kernels work on vectors of four. */
export function roundUp(count: number): number {
  return Math.ceil(count / 4) * 4;
}
