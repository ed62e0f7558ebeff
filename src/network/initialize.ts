import type { RandomStream } from "../base/random.js";
import type { Network } from "./network.js";

/**
 * Draws each hidden layer's weights uniformly, with variance 2 / inputs, counting only the one-hot inputs that are 1.
 * The first layer's biases are spread over the range of normalised inputs, so that its units bend at different
 * places. With none, every unit would bend at the mean, and a rule such as "jump when near" would be slow to learn.
 *
 * A GRU's weights have half that variance. The biases of its keep gates are spread so that its units forget within
 * one step, or over some tens: a cue must last until it matters before there is any gradient toward keeping it.
 *
 * The last layer stays at zero. A new policy is then exactly uniform, and a new critic constant, whatever their
 * inputs: so the first batch can calibrate the normalisers and still be on-policy.
 */
export function initialize({ layers, shape, parameters, recurrence }: Network, stream: RandomStream): void {
  for (const [index, { inputs, outputs, stride, weightsAt, biasAt }] of layers.slice(0, -1).entries()) {
    const active = index === 0 ? shape.numbers + shape.choices : inputs;
    const limit = Math.sqrt((index < shape.hidden.length ? 6 : 3) / active);
    for (let row = 0; row < inputs; row++) {
      for (let column = 0; column < outputs; column++) {
        parameters[weightsAt + row * stride + column] = limit * (2 * stream.next() - 1);
      }
    }
    for (let column = 0; index === 0 && shape.bias && column < outputs; column++) {
      parameters[biasAt + column] = stream.random.uniform(-1.5, 1.5);
    }
  }
  for (let unit = 0; recurrence && shape.bias && unit < shape.memory; unit++) {
    parameters[recurrence.recurrent.biasAt + shape.memory + unit] = stream.random.uniform(-2, 4);
  }
}
