// A context is a row for each sample that is added to each of its cells or items. It lets the first layer of an encoder
// see the flat parts of the observation, so that it can work out, say, where an enemy is relative to the player.
import { constantMatrix } from "../../kernels/arena.js";
import { ACTIVATION_CODES } from "../../kernels/kernels.js";
import { fromColumn, fromRow } from "../../kernels/matrix.js";
import { type Activations, type Batch, itemCount, itemShape, itemsOf } from "../layer.js";
import type { Network } from "../network.js";
import type { BackwardContext, LayerOperations } from "../operations.js";
import { matrixOf } from "../parameters.js";
import { Dense, type DenseOptions, denseBackward, denseOperations, finishOnnx, productToOnnx } from "./dense.js";

/** A dense layer on the items of a list, with a context in place of its bias. */
export class DenseWithContext extends Dense {
  constructor(
    network: Network,
    input: Activations,
    options: DenseOptions,
    readonly context: Activations,
  ) {
    super(network, input, { ...options, bias: false });
  }

  override forward({ size }: Batch): void {
    const { input, output, context, network } = this;
    const weight = matrixOf(this.weight, network.weights);
    for (let sample = 0; sample < size; sample++) {
      const start = { address: fromRow(context, sample).address, columns: context.columns, stride: 0 };
      const count = itemCount(input, sample);
      network.kernels.gemm(itemsOf(output, sample), itemsOf(input, sample), weight, count, start, output.activation);
    }
  }
}

export const denseWithContextOperations: LayerOperations<DenseWithContext> = {
  ...denseOperations,

  backward(layer, context) {
    const dense = denseBackward(layer, context);
    const ofContext = contextBackward(layer.context, context.gradients.get(layer.output) as Activations, context);
    return (batch, gradient) => {
      dense(batch, gradient);
      ofContext(batch);
    };
  },

  toOnnx(layer, context) {
    const { graph, names } = context;
    const added = graph.reshape(names.get(layer.context) as string, [1, layer.context.columns]);
    finishOnnx(layer, context, graph.apply("Add", [productToOnnx(layer, context), added]));
  },
};

/** ∇context[sample] = Σ delta over the sample's cells or items */
export function contextBackward(
  context: Activations,
  delta: Activations,
  { arena, gradients }: BackwardContext,
): (batch: Batch) => void {
  const gradient = gradients.get(context) as Activations;
  const [ones, zeros] = [constantMatrix(arena, itemShape(delta)[0], 1), constantMatrix(arena, context.columns, 0)];
  return ({ size }) => {
    for (let sample = 0; sample < size; sample++) {
      const left = fromColumn(ones, 0, itemCount(delta, sample));
      arena.kernels.gemm(fromRow(gradient, sample), left, itemsOf(delta, sample), 1, zeros, ACTIVATION_CODES.none);
    }
  };
}
