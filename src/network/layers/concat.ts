import { fromColumn, type Matrix } from "../../kernels/matrix.js";
import { type Activations, type Batch, type Layer, rowsOf } from "../layer.js";
import type { Network } from "../network.js";
import type { LayerOperations } from "../operations.js";

/**
 * Adam moves every weight by about the same amount, so a step would change a unit with thousands of inputs far too much.
 * The cells of a board or an image are therefore scaled down, until they are worth this many inputs.
 */
const CELLS_FAN_IN = 64;

/** Puts its inputs side by side. All but the last must have a multiple of four columns. */
export class Concat implements Layer {
  readonly output: Activations;
  readonly parts: { readonly input: Activations; readonly column: number; readonly scale: number }[] = [];

  constructor(
    private readonly network: Network,
    inputs: readonly Activations[],
  ) {
    let [column, fanIn] = [0, 0];
    for (const input of inputs) {
      const worth = input.cells ? Math.min(input.columns, CELLS_FAN_IN) : input.columns;
      this.parts.push({ input, column, scale: Math.sqrt(worth / input.columns) });
      column += input.columns;
      fanIn += worth;
    }
    const [{ rowsPerSample, offsets }] = inputs;
    this.output = { ...network.activations(column, rowsPerSample), fanIn, offsets };
  }

  forward({ size }: Batch): void {
    for (const { input, column, scale } of this.parts)
      this.network.kernels.scaleRows(partOf(this.output, column, input), input, rowsOf(input, size), scale);
  }
}

function partOf(joined: Matrix, column: number, { columns }: Matrix): Matrix {
  return fromColumn(joined, column, columns);
}

export const concatOperations: LayerOperations<Concat> = {
  backward({ output, parts }, context) {
    const delta = context.allocateGradient(output);
    const learned = parts.flatMap((part) => {
      const inputGradient = context.gradientAt(part.input);
      return inputGradient ? { ...part, inputGradient } : [];
    });
    return (batch) => {
      const rows = rowsOf(output, batch.size);
      for (const { input, column, scale, inputGradient } of learned)
        context.arena.kernels.scaleRowsBackward(inputGradient(batch), partOf(delta, column, input), rows, scale);
    };
  },

  toOnnx({ output, parts }, { graph, names }) {
    const values = parts.map(({ input, scale }) => {
      const value = names.get(input) as string;
      return graph.scale(input.cells ? graph.reshape(value, [input.columns]) : value, scale);
    });
    names.set(output, graph.concat(values));
  },
};
