import type { Pooled } from "../../kernels/kernels.js";
import { fromRow } from "../../kernels/matrix.js";
import { type Activations, type Batch, itemCount, itemShape, itemsOf, type Layer, targetItemsOf } from "../layer.js";
import type { Network } from "../network.js";
import type { LayerOperations } from "../operations.js";

/**
 * The maximum of each feature over a sample's cells or items, and then its mean. An absent item counts as 0, so the
 * means also tell how many there are. The input must not be negative.
 */
export class Pooling implements Layer {
  readonly output: Activations;
  readonly share: number;

  constructor(
    private readonly network: Network,
    readonly input: Activations,
  ) {
    const [most, size] = itemShape(input);
    this.output = network.activations(2 * size, 1);
    this.share = 1 / most;
  }

  forward({ size }: Batch): void {
    const { kernels } = this.network;
    for (let sample = 0; sample < size; sample++) kernels.pool(this.pooled(sample), itemsOf(this.input, sample));
  }

  pooled(sample: number): Pooled {
    return { address: fromRow(this.output, sample).address, count: itemCount(this.input, sample), share: this.share };
  }
}

export const poolingOperations: LayerOperations<Pooling> = {
  backward(layer, context) {
    const { input, output } = layer;
    const { kernels } = context.arena;
    const [delta, inputGradient] = [context.allocateGradient(output), context.gradientAt(input)];
    return (batch) => {
      const target = inputGradient?.(batch);
      for (let sample = 0; target && sample < batch.size; sample++)
        kernels.poolBackward(
          targetItemsOf(input, sample, target),
          layer.pooled(sample),
          fromRow(delta, sample).address,
        );
    };
  },

  toOnnx({ input, output, share }, { graph, names }) {
    const all = graph.reshape(names.get(input) as string, itemShape(input));
    const items = input.offsets ? graph.where(names.get(input.offsets) as string, all, 0) : all;
    const largest = graph.apply("ReduceMax", [items], { axes: [1], keepdims: 0 });
    const sum = graph.apply("ReduceSum", [items, graph.int64s([1])], { keepdims: 0 });
    names.set(output, graph.concat([largest, graph.scale(sum, share)]));
  },
};
