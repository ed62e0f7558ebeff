import { ACTIVATION_CODES, type GruStep } from "../../kernels/kernels.js";
import { fromRow } from "../../kernels/matrix.js";
import type { Activations, Batch, Layer } from "../layer.js";
import type { Network } from "../network.js";
import type { LayerOperations } from "../operations.js";
import {
  Dense,
  type DenseOptions,
  denseBackward,
  denseCost,
  finishOnnx,
  initializeDense,
  productToOnnx,
} from "./dense.js";

/** The options of a dense layer that gives a GRU its three gates. The kernel may write a whole vector from its last gate on. */
export function gateOptions(hiddenSize: number): Pick<DenseOptions, "outputs" | "gain" | "padding"> {
  return { outputs: 3 * hiddenSize, gain: 1, padding: 3 };
}

/**
 * A gated recurrent unit (Cho and others, 2014), in the form that PyTorch uses. Its input is the input projection for
 * the three gates, which a dense layer has computed for all time steps at once.
 *
 *   fromState = before · weight + bias
 *   reset     = σ(input₀ + fromState₀)
 *   update    = σ(input₁ + fromState₁)
 *   candidate = tanh(input₂ + reset · fromState₂)
 *   output    = candidate + update · (before − candidate)
 */
export class Gru implements Layer {
  /** The hidden state after each row. */
  readonly output: Activations;
  /** Its input is the hidden state before each row, and its output is `fromState`. */
  readonly recurrent: Dense;
  /** What the backward pass needs of each row's gates. */
  private readonly gates: Activations;

  /** `stateOffset` is where this layer's state begins in a row of the rollout's hidden states. */
  constructor(
    network: Network,
    readonly input: Activations,
    options: Pick<DenseOptions, "name" | "bias">,
    private readonly stateOffset: number,
  ) {
    const size = input.columns / 3;
    this.output = network.activations(size, 1);
    this.recurrent = new Dense(network, network.activations(size, 1), { ...options, ...gateOptions(size) });
    this.gates = network.activations(input.columns, 1, gateOptions(size).padding);
  }

  /** Each sequence starts from its first row's stored state. If the batch is single steps, their next states are stored. */
  forward({ columns, rows, size, batchSizes }: Batch): void {
    const { output, recurrent, stateOffset } = this;
    const { hiddenStates = [], nextHiddenStates, hiddenSize } = columns;
    const { values, stride } = output;
    const before = recurrent.input.values;
    const counts = batchSizes ?? [size];
    for (let sample = 0; sample < counts[0]; sample++) {
      for (let unit = 0; unit < output.columns; unit++)
        before[sample * stride + unit] = hiddenStates[rows[sample] * hiddenSize + stateOffset + unit];
    }
    for (let time = 0, row = 0; time < counts.length; row += counts[time++]) {
      const previous = (row - counts[time - 1]) * stride;
      if (time > 0) before.set(values.subarray(previous, previous + counts[time] * stride), row * stride);
      const step = this.stepAt(row);
      recurrent.multiply(counts[time], step.before, step.fromState);
      recurrent.network.arena.kernels.gruCell(step, counts[time]);
    }
    for (let sample = 0; !batchSizes && sample < size; sample++) {
      for (let unit = 0; unit < output.columns; unit++)
        nextHiddenStates[rows[sample] * hiddenSize + stateOffset + unit] = values[sample * stride + unit];
    }
  }

  /** The matrices of the time step that begins at `row`. */
  stepAt(row: number): GruStep {
    return {
      before: fromRow(this.recurrent.input, row),
      after: fromRow(this.output, row),
      fromInput: fromRow(this.input, row),
      fromState: fromRow(this.recurrent.output, row),
      gates: fromRow(this.gates, row),
    };
  }
}

export const gruOperations: LayerOperations<Gru> = {
  cost: ({ recurrent }) => denseCost(recurrent),

  /**
   * The update gates' biases are spread, so that some units forget within one step and others over tens of steps. A cue
   * must survive until it matters, or there is no gradient toward keeping it.
   */
  initialize({ recurrent, output: { columns: size } }, stream) {
    const { bias, network } = recurrent;
    initializeDense(recurrent, stream);
    for (let unit = 0; bias && unit < size; unit++)
      network.weights[bias.offset + size + unit] = stream.random.uniform(-2, 4);
  },

  /**
   * Backpropagation through time, from the last step to the first:
   *
   *   ∇output[t − 1] += ∇output[t] ⊙ update[t] + ∇fromState[t] · weightᵀ
   */
  backward(layer, context) {
    const { kernels } = context.arena;
    const { input, output, recurrent } = layer;
    const recurrentBackward = denseBackward(recurrent, context);
    const transposed = context.transposeOf(recurrent.weight);
    const outputGradient = context.allocateGradient(output);
    const [ofInput, ofState] = [input, recurrent.output].map((one) => context.gradients.get(one) as Activations);
    return (batch, gradient) => {
      const { size, batchSizes = [size] } = batch;
      for (let time = batchSizes.length - 1, row = size; time >= 0; time--) {
        const rows = batchSizes[time];
        row -= rows;
        const [after, fromState] = [fromRow(outputGradient, row), fromRow(ofState, row)];
        kernels.gruCellBackward(layer.stepAt(row), { after, fromInput: fromRow(ofInput, row), fromState }, rows);
        if (time === 0) break;
        kernels.gemm(after, fromState, transposed, rows, after, ACTIVATION_CODES.none);
        kernels.axpy(fromRow(after, -batchSizes[time - 1]).address, after.address, rows * after.stride, 1);
      }
      recurrentBackward(batch, gradient);
    };
  },

  /** One time step, in plain operators, which more engines support than ONNX's own GRU. */
  toOnnx({ input, output, recurrent }, context) {
    const { graph, names } = context;
    const size = output.columns;
    const before = graph.input("memory", "float32", [size]);
    names.set(recurrent.input, before);
    finishOnnx(recurrent, context, productToOnnx(recurrent, context));
    const [fromInput, fromState] = [input, recurrent.output].map((one) => names.get(one) as string);
    const block = (value: string, index: number): string => graph.slice(value, index * size, size);
    const gates = graph.apply("Sigmoid", [graph.apply("Add", [fromInput, fromState])]);
    const afterReset = graph.apply("Mul", [block(gates, 0), block(fromState, 2)]);
    const candidate = graph.apply("Tanh", [graph.apply("Add", [block(fromInput, 2), afterReset])]);
    const kept = graph.apply("Mul", [block(gates, 1), graph.apply("Sub", [before, candidate])]);
    const after = graph.apply("Add", [candidate, kept]);
    names.set(output, after);
    graph.stateOutput("nextMemory", after, size);
  },
};
