import type { RandomStream } from "../base/random.js";
import type { Network } from "./network.js";

/**
 * Draws each hidden layer's weights uniformly, with the variance that keeps a signal's size: 1 / inputs before tanh
 * and 2 / inputs before ReLU, counting only the one-hot inputs that are 1.
 *
 * The last layer stays at zero. A new policy is then exactly uniform, and a new critic constant, whatever their
 * inputs: so the first batch can calibrate the normalisers and still be on-policy.
 */
export function initialize({ layers, shape, parameters }: Network, stream: RandomStream): void {
  for (const [index, { inputs, outputs, stride, weightsAt }] of layers.slice(0, -1).entries()) {
    const active = index === 0 ? shape.numbers + shape.choices : inputs;
    const limit = Math.sqrt((shape.activation === "relu" ? 6 : 3) / active);
    for (let row = 0; row < inputs; row++) {
      for (let column = 0; column < outputs; column++) {
        parameters[weightsAt + row * stride + column] = limit * (2 * stream.next() - 1);
      }
    }
  }
}
