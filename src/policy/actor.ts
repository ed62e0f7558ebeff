import { PolicygradError } from "../base/errors.js";
import type { RandomGenerator } from "../base/random.js";
import { type Arena, countingArena } from "../kernels/arena.js";
import type { Normalization } from "../kernels/kernels.js";
import { addLayers } from "../network/architecture.js";
import { addFeatures, type Features } from "../network/features.js";
import type { Activations, Batch } from "../network/layer.js";
import { FlatInput } from "../network/layers/flat-input.js";
import { Network } from "../network/network.js";
import { PointerHead } from "../network/optional-layers.js";
import { pack, unpack } from "../network/parameters.js";
import { type Layouts, layOut } from "../spaces/layout.js";
import { addCategoricalLogs, Categorical } from "./categorical.js";
import type { PolicyColumns } from "./columns.js";
import { addGaussianLogs, Gaussian } from "./gaussian.js";
import type { PolicyData, PolicySpec } from "./spec.js";

/** Normalised numbers are clipped to this many standard deviations. */
export const NORMALIZED_LIMIT = 10;

export function allocateNormalization(arena: Arena, spec: PolicySpec, { observation }: Layouts): Normalization {
  return {
    mean: arena.allocate(Float64Array, observation.statisticCount),
    scale: arena.allocate(Float64Array, observation.statisticCount),
    limit: spec.normalizeObservations ? NORMALIZED_LIMIT : Infinity,
  };
}

/** A policy's network and the distributions of its action, for a batch of decisions at a time. */
export class InferenceActor {
  readonly layouts: Layouts;
  readonly normalization: Normalization;
  readonly network: Network;
  readonly features: Features;
  /** The Gaussian means, then the logits; or, with action features, one logit in each action's row. */
  readonly output: Activations;
  readonly gaussian: Gaussian;
  readonly categorical: Categorical;
  private readonly rows: Int32Array;

  /** `batchRows` is about how many rows the network takes at once. Actors on several threads pass the same `shared`. */
  constructor(
    arena: Arena,
    readonly spec: PolicySpec,
    batchRows: number,
    shared?: { weights: Float32Array; normalization: Normalization },
  ) {
    this.layouts = layOut(spec);
    const { observation, action } = this.layouts;
    this.normalization = shared?.normalization ?? allocateNormalization(arena, spec, this.layouts);
    const network = new Network(arena, Math.ceil(batchRows / (observation.features?.actions ?? 1)));
    this.network = network;
    this.features = addFeatures(network, new FlatInput(network, observation, this.normalization, true), spec);
    this.output = this.addHead();
    this.gaussian = new Gaussian(network, action, this.output, spec.scaleActions);
    this.categorical = new Categorical(network, action, this.output);
    network.weights = shared?.weights ?? arena.allocate(Float32Array, network.size);
    this.rows = arena.allocate(Int32Array, network.capacity);
  }

  /** Adds the layers from the features to `output`. */
  private addHead(): Activations {
    const { network, features, spec } = this;
    const { observation, action } = this.layouts;
    const outputs = observation.features ? 1 : action.continuousSize + action.categoryCount;
    const addOutputs = (outputs: number): Activations =>
      addLayers(network, features, { ...spec, name: "actor", outputs, stateOffset: 0 }).output;
    const targets = action.parts.flatMap(({ space, target, firstCategory }) => {
      const items = target && features.items.get(target);
      const firstLogit = action.continuousSize + firstCategory;
      return items && space.type === "pointer" ? { items, choices: space.choices, firstLogit } : [];
    });
    if (targets.length === 0) return addOutputs(outputs);
    const queries = addOutputs(PointerHead.querySize(targets) + targets[0].firstLogit);
    return network.add(new PointerHead(network, queries, targets, outputs)).output;
  }

  /** Computes the distribution of the action for each sample of the batch. */
  forward(batch: Batch<PolicyColumns>, temperature = 1): void {
    this.network.forward(batch);
    if (this.layouts.action.continuousSize > 0) this.gaussian.forward();
    if (this.layouts.action.categoryCount > 0) this.categorical.forward(batch, temperature);
  }

  /** Fills the samples of `count` rows from `first` on with noise, each row from its own random stream. */
  drawNoise({ samples }: PolicyColumns, first: number, count: number, streams: readonly RandomGenerator[]): void {
    const { size, continuousSize } = this.layouts.action;
    for (let row = 0, at = first * size; row < count; row++) {
      for (let index = 0; index < size; index++)
        samples[at++] = index < continuousSize ? streams[row].normal() : streams[row].next();
    }
  }

  /** Turns the noise from `drawNoise` into an action for each row. A temperature of 0 is greedy, and needs no noise. */
  sampleActions(columns: PolicyColumns, first: number, count: number, temperature: number): void {
    const { rows } = this;
    for (const end = first + count; first < end; first += rows.length) {
      const size = Math.min(rows.length, end - first);
      for (let index = 0; index < size; index++) rows[index] = first + index;
      this.sampleBatch({ columns, rows, size }, temperature);
    }
  }

  protected sampleBatch(batch: Batch<PolicyColumns>, temperature: number): void {
    const { gaussian, categorical } = this;
    const { samples, actions } = batch.columns;
    const { size: width, continuousSize } = this.layouts.action;
    this.forward(batch, temperature || 1);
    for (let index = 0; index < batch.size; index++) {
      const at = batch.rows[index] * width;
      if (
        !gaussian.sample(index, samples, at, temperature) ||
        !categorical.sample(index, samples, at, temperature === 0)
      ) {
        throw new PolicygradError(
          "The policy's output is not finite: its weights or an observation are too large for float32. " +
            "Train with normalizeObservations, or with a lower learningRate.",
        );
      }
      for (let part = 0; part < width; part++)
        actions[at + part] = part < continuousSize ? gaussian.toAction(samples[at + part], part) : samples[at + part];
    }
  }

  load({ parameters, mean, scale }: PolicyData): void {
    unpack(this.network.parameters, parameters, this.network.weights);
    this.normalization.mean.set(mean);
    this.normalization.scale.set(scale);
    this.gaussian.clampLogStd();
  }
}

/** An actor with no allocated storage, which shows a policy's layers and the names and shapes of its parameters. */
export function describeActor(spec: PolicySpec): InferenceActor {
  return new InferenceActor(countingArena(), spec, 1);
}

/** Adds what training and evaluation need. The runtime is smaller without these methods. */
export class Actor extends InferenceActor {
  private readonly logs = new Float64Array(this.network.capacity);

  save(): PolicyData {
    const { spec, network, normalization } = this;
    const parameters = pack(network.parameters, network.weights);
    return { spec, parameters, mean: normalization.mean.slice(), scale: normalization.scale.slice() };
  }

  /** Call after `forward`. Returns log π of each sample's action, in an array that the next call overwrites. */
  logProbabilities(batch: Batch<PolicyColumns>): Float64Array {
    const logs = this.logs.fill(0, 0, batch.size);
    // The parts of an action are independent, so their logs add.
    addGaussianLogs(this.gaussian, batch, logs);
    addCategoricalLogs(this.categorical, batch, logs);
    return logs;
  }

  protected override sampleBatch(batch: Batch<PolicyColumns>, temperature: number): void {
    super.sampleBatch(batch, temperature);
    const logs = this.logProbabilities(batch);
    for (let index = 0; index < batch.size; index++) batch.columns.logProbabilities[batch.rows[index]] = logs[index];
  }

  /** log π of the sample in each of `rows`, which must lie in the arena. With memory, each row starts from its stored state. */
  evaluateActions(columns: PolicyColumns, rows: Int32Array): Float64Array {
    const logs = new Float64Array(rows.length);
    for (let first = 0; first < rows.length; first += this.network.capacity) {
      const part = rows.subarray(first, first + this.network.capacity);
      const batch = { columns, rows: part, size: part.length };
      this.forward(batch);
      logs.set(this.logProbabilities(batch).subarray(0, part.length), first);
    }
    return logs;
  }
}
