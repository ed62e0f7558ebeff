import { PolicygradError } from "../base/errors.js";
import type { RandomStream } from "../base/random.js";
import type { Arena } from "../kernels/arena.js";
import { Network } from "../network/network.js";
import { pack, paddedSize, type Tensor, unpack } from "../network/shape.js";
import { type Layouts, layOut } from "../spaces/layout.js";
import { Categorical } from "./categorical.js";
import type { PolicyColumns } from "./columns.js";
import { Encoder, type ObservationStatistics } from "./encoder.js";
import { Gaussian } from "./gaussian.js";
import { actorShape, actorSize, actorTensors, type PolicyData, type PolicySpec } from "./spec.js";

/** A policy at work on a block of decisions: encoder → network → distribution. */
export class InferenceActor {
  readonly layouts: Layouts;
  readonly tensors: readonly Tensor[];
  readonly parameters: Float32Array;
  readonly encoder: Encoder;
  readonly network: Network;
  readonly gaussian: Gaussian;
  readonly categorical: Categorical;
  /** The decisions in a block, and the network's rows for each: one, or one per action with action features. */
  readonly slots: number;
  readonly rowsPerSlot: number;
  private readonly rows: Int32Array;

  /** `blockRows` is about how many rows the network takes at once. Actors on several threads share the last two. */
  constructor(
    arena: Arena,
    readonly spec: PolicySpec,
    blockRows: number,
    parameters?: Float32Array,
    statistics?: ObservationStatistics,
  ) {
    this.layouts = layOut(spec);
    const { observation, action } = this.layouts;
    const shape = actorShape(spec, this.layouts);
    this.rowsPerSlot = observation.features?.actions ?? 1;
    this.slots = Math.ceil(blockRows / this.rowsPerSlot);
    this.tensors = actorTensors(spec, this.layouts);
    this.parameters = parameters ?? arena.allocate(Float32Array, actorSize(spec, this.layouts));
    this.encoder = new Encoder(arena, observation, spec.normalizeObservations, statistics);
    this.network = new Network(arena, shape, this.parameters, this.slots * this.rowsPerSlot);
    this.rows = arena.allocate(Int32Array, this.slots);

    const { outputs: values, outputStride } = this.network;
    const logStd = this.parameters.subarray(paddedSize(shape), paddedSize(shape) + action.continuousSize);
    const logits = {
      values,
      stride: this.rowsPerSlot * outputStride,
      first: action.continuousSize,
      step: observation.features ? outputStride : 1,
    };
    this.gaussian = new Gaussian(arena, action, this.network, logStd, spec.scaleActions);
    this.categorical = new Categorical(arena, action, logits, this.slots);
  }

  /** Works out the distributions for the first `count` of `rows`, which take the slots from 0 on. `widths` makes sequences of them. */
  evaluate(
    { observations, masks, hiddenStates, hiddenSize }: PolicyColumns,
    rows: Int32Array,
    count: number,
    temperature = 1,
    widths?: readonly number[],
  ): void {
    if (hiddenStates) this.network.recurrence?.recall(hiddenStates, hiddenSize, rows, widths ?? [count]);
    this.encoder.encode(this.network, observations, rows, count, this.rowsPerSlot);
    this.network.forward(count * this.rowsPerSlot);
    if (this.layouts.action.continuousSize > 0) this.gaussian.prepare();
    if (this.layouts.action.categoryCount > 0) this.categorical.prepare(masks, rows, count, temperature);
  }

  /** log π of the sample in `row`, whose distribution is in `slot`. The parts are independent, so their logs add. */
  logProbability(slot: number, { samples }: PolicyColumns, row: number): number {
    const at = row * this.layouts.action.size;
    return this.gaussian.logProbability(slot, samples, at) + this.categorical.logProbability(slot, samples, at);
  }

  /** Draws the luck of `count` rows from `first` on, each from its own stream, and leaves it in their samples. */
  drawNoise({ samples }: PolicyColumns, first: number, count: number, streams: readonly RandomStream[]): void {
    const { size, continuousSize } = this.layouts.action;
    for (let row = 0, at = first * size; row < count; row++) {
      for (let index = 0; index < size; index++)
        samples[at++] = index < continuousSize ? streams[row].normal() : streams[row].next();
    }
  }

  /** Turns that luck into samples and actions. A temperature of 0 is greedy, and needs none. */
  sampleActions(decisions: PolicyColumns, first: number, count: number, temperature: number): void {
    const { rows, slots, gaussian, categorical } = this;
    const { samples, actions, logProbabilities } = decisions;
    const { size, continuousSize } = this.layouts.action;
    for (let done = 0; done < count; done += slots) {
      const block = Math.min(slots, count - done);
      for (let slot = 0; slot < block; slot++) rows[slot] = first + done + slot;
      this.evaluate(decisions, rows, block, temperature || 1);
      this.network.recurrence?.remember(decisions.nextHiddenStates, decisions.hiddenSize, rows);
      for (let slot = 0; slot < block; slot++) {
        const row = rows[slot];
        const at = row * size;
        gaussian.sample(slot, samples, at, temperature);
        categorical.sample(slot, samples, at, temperature === 0);
        for (let index = 0; index < size; index++) {
          actions[at + index] =
            index < continuousSize ? gaussian.toAction(samples[at + index], index) : samples[at + index];
        }
        logProbabilities[row] = this.logProbability(slot, decisions, row);
        if (Number.isFinite(logProbabilities[row])) continue;
        throw new PolicygradError(
          "The policy's output is not finite: its weights or an observation are too large for float32. " +
            "Train with normalizeObservations, or with a lower learningRate.",
        );
      }
    }
  }

  load({ parameters, mean, scale }: PolicyData): this {
    unpack(this.tensors, parameters, this.parameters);
    this.encoder.mean.set(mean);
    this.encoder.scale.set(scale);
    this.gaussian.refresh();
    return this;
  }
}

/** An actor whose weights can be read back. The runtime has no need of that, and is smaller without it. */
export class Actor extends InferenceActor {
  save(): PolicyData {
    const { mean, scale } = this.encoder;
    return {
      spec: this.spec,
      parameters: pack(this.tensors, this.parameters),
      mean: mean.slice(),
      scale: scale.slice(),
    };
  }
}
