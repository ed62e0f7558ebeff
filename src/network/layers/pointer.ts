import { constantMatrix } from "../../kernels/arena.js";
import { ACTIVATION_CODES } from "../../kernels/kernels.js";
import { fromRow, type Matrix, roundUp } from "../../kernels/matrix.js";
import { type Activations, type Batch, itemCount, itemShape, itemsOf, type Layer, targetItemsOf } from "../layer.js";
import type { Network } from "../network.js";
import type { LayerOperations } from "../operations.js";

/** One pointer of an action: the features of the cells or items that it picks from, and the first column of its logits. */
export interface PointerTarget {
  readonly items: Activations;
  readonly choices: number;
  readonly firstLogit: number;
}

interface Pointer extends PointerTarget {
  /** The first column of its queries in the input, and how many features each has. */
  readonly firstQuery: number;
  readonly size: number;
  readonly scale: number;
  /** One sample's logits, or their gradient, with a row for each item. */
  readonly scores: Matrix & { readonly values: Float32Array };
  readonly transposedQueries: Matrix;
  readonly zeros: Matrix;
}

/**
 * Gives each cell or item its logits, as in a pointer network (Vinyals and others, 2015). The input has a query for each
 * choice of each pointer, which depends on the whole scene, and then the action's other outputs, which are passed on.
 *
 *   logit[item, choice] = features[item] · query[choice] / √(the number of features)
 *
 * The logits of absent items are not written, since the mask rules them out.
 */
export class PointerHead implements Layer {
  readonly output: Activations;
  readonly pointers: Pointer[];
  /** The first of the input's columns that are passed on. */
  readonly firstPassed: number;

  /** How many columns of the input the queries take. */
  static querySize(targets: readonly PointerTarget[]): number {
    return targets.reduce((sum, { items, choices }) => sum + choices * itemShape(items)[1], 0);
  }

  constructor(
    private readonly network: Network,
    readonly input: Activations,
    targets: readonly PointerTarget[],
    outputs: number,
  ) {
    const { arena } = network;
    this.firstPassed = PointerHead.querySize(targets);
    this.output = network.activations(outputs, 1);
    this.pointers = targets.map((target, index) => {
      const [most, size] = itemShape(target.items);
      const [columns, stride] = [target.choices, roundUp(target.choices)];
      const values = arena.allocate(Float32Array, most * stride);
      return {
        ...target,
        firstQuery: PointerHead.querySize(targets.slice(0, index)),
        size,
        scale: 1 / Math.sqrt(size),
        scores: { address: values.byteOffset, columns, stride, values },
        transposedQueries: { address: arena.allocate(Float32Array, size * stride).byteOffset, columns, stride },
        zeros: constantMatrix(arena, columns, 0),
      };
    });
  }

  forward({ size }: Batch): void {
    const { input, output, firstPassed } = this;
    const { kernels } = this.network;
    const logits = output.values;
    for (let sample = 0; sample < size; sample++) {
      for (let column = firstPassed; column < input.columns; column++)
        logits[sample * output.stride + column - firstPassed] = input.values[sample * input.stride + column];
      for (const pointer of this.pointers) {
        const { items, choices, scale, scores, transposedQueries, zeros } = pointer;
        const count = itemCount(items, sample);
        kernels.transpose(transposedQueries, queriesOf(pointer, input, sample));
        kernels.gemm(scores, itemsOf(items, sample), transposedQueries, count, zeros, ACTIVATION_CODES.none);
        for (let item = 0, to = sample * output.stride + pointer.firstLogit; item < count; item++)
          for (let choice = 0; choice < choices; choice++)
            logits[to++] = scale * scores.values[item * scores.stride + choice];
      }
    }
  }
}

/** One sample's queries, with a row for each choice. `matrix` is laid out like the layer's input. */
function queriesOf({ firstQuery, size }: Pointer, matrix: Matrix, sample: number): Matrix {
  return { address: fromRow(matrix, sample).address + 4 * firstQuery, columns: size, stride: size };
}

export const pointerHeadOperations: LayerOperations<PointerHead> = {
  cost: ({ pointers }) =>
    pointers.reduce((sum, { items, size, scores }) => sum + itemShape(items)[0] * size * scores.stride, 0),

  /** With the scale taken into delta:   ∇features += delta · queries      ∇queries = deltaᵀ · features */
  backward({ input, output, pointers, firstPassed }, context) {
    const { kernels } = context.arena;
    const [delta, ofInput] = [context.allocateGradient(output), context.gradients.get(input) as Activations];
    const itemGradients = pointers.map(({ items }) => context.gradientAt(items));
    return (batch) => {
      kernels.clear(ofInput.address, batch.size * ofInput.stride);
      for (let sample = 0; sample < batch.size; sample++) {
        for (let column = firstPassed; column < input.columns; column++)
          ofInput.values[sample * input.stride + column] = delta.values[sample * output.stride + column - firstPassed];
      }
      for (const [index, pointer] of pointers.entries()) {
        const { items, choices, scale, scores } = pointer;
        const target = itemGradients[index]?.(batch);
        for (let sample = 0; target && sample < batch.size; sample++) {
          const count = itemCount(items, sample);
          for (let item = 0, from = sample * output.stride + pointer.firstLogit; item < count; item++)
            for (let choice = 0; choice < choices; choice++)
              scores.values[item * scores.stride + choice] = scale * delta.values[from++];
          kernels.gemmBackward(targetItemsOf(items, sample, target), scores, queriesOf(pointer, input, sample), count);
          kernels.gemmTransposed(queriesOf(pointer, ofInput, sample), scores, itemsOf(items, sample), count);
        }
      }
    };
  },

  /** An absent item's logit is −∞. The choice that stands for −1 has a finite one, far below any other. */
  toOnnx({ input, output, pointers, firstPassed }, { graph, names }) {
    const all = names.get(input) as string;
    const logits = pointers.map(({ items, choices, firstQuery, size, scale }) => {
      const [most] = itemShape(items);
      const queries = graph.reshape(graph.slice(all, firstQuery, choices * size), [choices, size]);
      const features = graph.reshape(names.get(items) as string, [most, size]);
      const scores = graph.scale(graph.apply("MatMul", [features, graph.transpose(queries, [0, 2, 1])]), scale);
      if (!items.offsets) return graph.reshape(scores, [most * choices]);
      const present = graph.where(names.get(items.offsets) as string, scores, -Infinity);
      return graph.append(graph.reshape(present, [most * choices]), -1e30);
    });
    const passed = firstPassed < input.columns ? [graph.slice(all, firstPassed, input.columns - firstPassed)] : [];
    names.set(output, graph.concat([...passed, ...logits]));
  },
};
