import type { LearningArena } from "../kernels/backends.js";
import { Backward } from "../network/backward.js";
import { Network } from "../network/network.js";
import { pack, parameterCount, type Tensor, tensorsOf, unpack } from "../network/shape.js";
import type { Encoder } from "../policy/encoder.js";
import type { CriticData } from "../policy/spec.js";
import type { RolloutColumns } from "../rollout/rollout-buffer.js";
import type { Rows } from "../rollout/sequences.js";
import { type Model, Total } from "./model.js";

/** The value network. V = offset + scale · output, so its outputs can stay near 1 whatever the reward's units. */
export class Critic {
  readonly network: Network;
  readonly tensors: readonly Tensor[];
  private readonly backward: Backward;
  private readonly rows: Int32Array;

  constructor(
    arena: LearningArena,
    private readonly model: Model,
    private readonly encoder: Encoder,
    /** The offset and the scale. */
    readonly units: Float64Array,
    private readonly capacity: number,
  ) {
    this.network = new Network(arena, model.shape, model.optimizer.parameters, capacity);
    this.tensors = tensorsOf(model.shape, "critic");
    this.backward = new Backward(arena, this.network, model.transposes);
    this.rows = arena.allocate(Int32Array, capacity);
  }

  /** Writes V of the rows from `first` to before `end` to the table, and the critic's memory after each. */
  predict(columns: RolloutColumns, first: number, end: number): void {
    const { rows, units, capacity } = this;
    const { values, nextHiddenStates, hiddenSize } = columns;
    for (; first < end; first += capacity) {
      const count = Math.min(capacity, end - first);
      for (let slot = 0; slot < count; slot++) rows[slot] = first + slot;
      const { outputs, outputStride, recurrence, shape } = this.forward(columns, rows, count);
      recurrence?.remember(nextHiddenStates.subarray(shape.memory), hiddenSize, rows);
      for (let slot = 0; slot < count; slot++)
        values[first + slot] = units[0] + units[1] * outputs[slot * outputStride];
    }
  }

  /** Adds the gradient of −share · Σ (output − target)² over a block of rows. */
  accumulate(
    columns: RolloutColumns,
    { rows, widths }: Rows,
    share: number,
    gradient: Float32Array,
    totals: Float64Array,
  ): void {
    const { outputs, outputStride } = this.forward(columns, rows, rows.length, widths);
    const { valueTargets } = columns;
    const { outputGradient } = this.backward;
    const offset = this.units[0];
    const perUnit = 1 / this.units[1];
    let squares = 0;
    for (let slot = 0; slot < rows.length; slot++) {
      const error = (valueTargets[rows[slot]] - offset) * perUnit - outputs[slot * outputStride];
      outputGradient[slot * outputStride] = 2 * share * error;
      squares += error * error;
    }
    totals[Total.squares] += squares;
    this.backward.accumulate(rows.length, gradient.byteOffset);
  }

  /** Changes units, and the last layer with them so that every V stays as it was (PopArt: van Hasselt and others, 2016). */
  rescale(offset: number, scale: number): void {
    const { units } = this;
    const { parameters, layers } = this.network;
    const { weightsAt, biasAt, stride } = layers[layers.length - 1];
    for (let at = weightsAt; at <= biasAt; at += stride) parameters[at] *= units[1] / scale;
    parameters[biasAt] += (units[0] - offset) / scale;
    units.set([offset, scale]);
    this.model.transposes.refresh();
  }

  /** Makes every V equal to `value`, as in a new critic. The hidden layers keep what they have learned. */
  setConstant(value: number): void {
    const { parameters, layers } = this.network;
    parameters.fill(0, layers[layers.length - 1].weightsAt);
    this.units.set([value, 1]);
    this.model.transposes.refresh();
  }

  save(): CriticData {
    return { parameters: pack(this.tensors, this.network.parameters), units: this.units.slice() };
  }

  /** Returns false, and loads nothing, if it is not a critic of this shape. */
  load({ parameters, units }: CriticData): boolean {
    if (parameters.length !== parameterCount(this.tensors) || units[1] <= 0) return false;
    unpack(this.tensors, parameters, this.network.parameters);
    this.units.set(units);
    return true;
  }

  private forward(
    { observations, hiddenStates, hiddenSize }: RolloutColumns,
    rows: Int32Array,
    count: number,
    widths?: readonly number[],
  ): Network {
    const { network } = this;
    if (hiddenStates)
      network.recurrence?.recall(hiddenStates.subarray(network.shape.memory), hiddenSize, rows, widths ?? [count]);
    this.encoder.encode(network, observations, rows, count, 1);
    network.forward(count);
    return network;
  }
}
