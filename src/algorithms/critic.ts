import type { LearningArena } from "../kernels/backends.js";
import { Backward } from "../network/backward.js";
import type { Network } from "../network/network.js";
import type { Encoder } from "../policy/encoder.js";
import type { Table } from "../rollout/rollout.js";

/** The value network. V = offset + scale · output, so its outputs can stay near 1 whatever the reward's units. */
export class Critic {
  readonly backward: Backward;
  offset = 0;
  scale = 1;

  constructor(
    arena: LearningArena,
    readonly network: Network,
    private readonly encoder: Encoder,
  ) {
    this.backward = new Backward(arena, network);
  }

  /** Writes V of each of a block of rows to that row of `values`. */
  predict({ observations }: Table, rows: Int32Array, values: Float64Array): void {
    const { outputs, outputStride } = this.forward(observations, rows);
    for (let slot = 0; slot < rows.length; slot++)
      values[rows[slot]] = this.offset + this.scale * outputs[slot * outputStride];
  }

  /** Adds the gradient of −share · Σ (output − target)² over a block of rows, and returns that sum of squares. */
  accumulate({ observations, valueTargets }: Table, rows: Int32Array, share: number, gradient: number): number {
    const { outputs, outputStride } = this.forward(observations, rows);
    const { outputGradient } = this.backward;
    let squares = 0;
    for (let slot = 0; slot < rows.length; slot++) {
      const error = (valueTargets[rows[slot]] - this.offset) / this.scale - outputs[slot * outputStride];
      outputGradient[slot * outputStride] = 2 * share * error;
      squares += error * error;
    }
    this.backward.accumulate(rows.length, gradient);
    return squares;
  }

  /** Changes units, and the last layer with them so that every V stays as it was (PopArt: van Hasselt and others, 2016). */
  rescale(offset: number, scale: number): void {
    const { parameters, layers } = this.network;
    const { weightsAt, biasAt, stride } = layers[layers.length - 1];
    for (let at = weightsAt; at <= biasAt; at += stride) parameters[at] *= this.scale / scale;
    parameters[biasAt] += (this.offset - offset) / scale;
    this.offset = offset;
    this.scale = scale;
  }

  private forward(observations: Float64Array, rows: Int32Array): Network {
    this.encoder.encode(this.network, observations, rows, rows.length, 1);
    this.network.forward(rows.length);
    return this.network;
  }
}
