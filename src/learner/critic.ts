import { type Arena, countingArena } from "../kernels/arena.js";
import { addLayers } from "../network/architecture.js";
import { addFeatures } from "../network/features.js";
import type { Dense } from "../network/layers/dense.js";
import { FlatInput } from "../network/layers/flat-input.js";
import { SharedFeatures } from "../network/layers/shared-features.js";
import { Network } from "../network/network.js";
import { forEachElement, pack, parameterCount, unpack } from "../network/parameters.js";
import { describeActor, type InferenceActor } from "../policy/actor.js";
import type { CriticData, PolicySpec } from "../policy/spec.js";
import type { RolloutColumns } from "../rollout/columns.js";
import type { Layout } from "../spaces/layout.js";

interface Shared {
  readonly weights: Float32Array;
  readonly popArt: Float64Array;
}

/** Whether the critic reads the actor's features. Encoders are most of the work, and separate ones learned no more from each step. */
export function sharesFeatures(observation: Layout): boolean {
  return observation.structured.length > 0;
}

/**
 * The value network: the actor's architecture with one output. V = mean + std · output, so that the output can stay near
 * 1 whatever the units of the rewards (PopArt: van Hasselt and others, 2016).
 */
export class Critic {
  readonly network: Network;
  readonly outputLayer: Dense;
  /** [mean, std] */
  readonly popArt: Float64Array;
  private readonly rows: Int32Array;

  /** Critics on several threads pass the same `shared`. */
  constructor(arena: Arena, actor: InferenceActor, bias: boolean, batchRows: number, shared: Shared) {
    const network = new Network(arena, batchRows);
    const { spec, layouts, normalization } = actor;
    const sharing = sharesFeatures(layouts.observation);
    if (sharing) network.add(new SharedFeatures(actor.network, actor.features.numbers));
    const features = sharing
      ? actor.features
      : addFeatures(network, new FlatInput(network, layouts.observation, normalization, false), spec);
    this.outputLayer = addLayers(network, features, {
      ...spec,
      bias,
      name: "critic",
      outputs: 1,
      stateOffset: spec.memory ?? 0,
    });
    network.weights = shared.weights;
    this.network = network;
    this.popArt = shared.popArt;
    this.rows = arena.allocate(Int32Array, batchRows);
  }

  /** Writes the value of `count` rows from `first` on. */
  predict(columns: RolloutColumns, first: number, count: number): void {
    const { rows } = this;
    const mean = this.popArt[0];
    const std = this.popArt[1];
    const { values: outputs, stride } = this.outputLayer.output;
    for (const end = first + count; first < end; first += rows.length) {
      const size = Math.min(rows.length, end - first);
      for (let index = 0; index < size; index++) rows[index] = first + index;
      this.network.forward({ columns, rows, size });
      for (let index = 0; index < size; index++) columns.values[first + index] = mean + std * outputs[index * stride];
    }
  }

  /** Sets the mean and std, and changes the output layer so that every V stays as it was. */
  rescale(mean: number, std: number): void {
    const [oldMean, oldStd] = this.popArt;
    this.changeOutputLayer((weight) => weight * (oldStd / std));
    const { bias } = this.outputLayer;
    if (bias) this.network.weights[bias.offset] += (oldMean - mean) / std;
    this.popArt.set([mean, std]);
  }

  /** Makes every V equal to `value`, as in a new critic. The hidden layers keep what they have learned. */
  setConstant(value: number): void {
    this.changeOutputLayer(() => 0);
    this.popArt.set([value, 1]);
  }

  save(): CriticData {
    return { parameters: pack(this.network.parameters, this.network.weights), units: this.popArt.slice() };
  }

  /** Returns false, and loads nothing, if the data is not of a critic of this shape. */
  load({ parameters, units }: CriticData): boolean {
    if (parameters.length !== parameterCount(this.network.parameters) || units[1] <= 0) return false;
    unpack(this.network.parameters, parameters, this.network.weights);
    this.popArt.set(units);
    return true;
  }

  private changeOutputLayer(change: (weight: number) => number): void {
    const { weight, bias } = this.outputLayer;
    const { weights } = this.network;
    forEachElement(bias ? [weight, bias] : [weight], (_, index) => {
      weights[index] = change(weights[index]);
    });
  }
}

/** A critic's network with no allocated storage, which shows its size. */
export function describeCritic(spec: PolicySpec, bias: boolean): Network {
  return new Critic(countingArena(), describeActor(spec), bias, 1, {} as Shared).network;
}
