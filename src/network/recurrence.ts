import type { Arena } from "../kernels/arena.js";
import type { Layer } from "./network.js";

/**
 * A network's GRU, over a block of sequences. The rows go by time: the first step of every sequence, then the second
 * of each that has one, and so on. The longest sequences come first, so each keeps its place from step to step.
 */
export class Recurrence {
  /** How many sequences have a step at each time. */
  widths: readonly number[] = [];
  /** The address of what the backward pass needs of each row's gates. */
  readonly gates: number;

  /** `recurrent` takes the state before a row, and `next` the state after it. */
  constructor(
    private readonly arena: Arena,
    capacity: number,
    readonly entry: Layer,
    readonly recurrent: Layer,
    readonly next: Layer,
  ) {
    this.gates = arena.allocate(Float32Array, capacity * entry.stride).byteOffset;
  }

  /** Sets the state that each sequence starts in, from its first row of a table whose rows are `stride` long. */
  recall(hiddenStates: Float32Array, stride: number, rows: Int32Array, widths: readonly number[]): void {
    const { values, inputs, inputStride } = this.recurrent;
    this.widths = widths;
    for (let slot = 0; slot < this.widths[0]; slot++) {
      for (let index = 0; index < inputs; index++)
        values[slot * inputStride + index] = hiddenStates[rows[slot] * stride + index];
    }
  }

  /** Writes the state after each row of the first step to such a table. */
  remember(hiddenStates: Float32Array, stride: number, rows: Int32Array): void {
    const { values, inputs, inputStride } = this.next;
    for (let slot = 0; slot < this.widths[0]; slot++) {
      for (let index = 0; index < inputs; index++)
        hiddenStates[rows[slot] * stride + index] = values[slot * inputStride + index];
    }
  }

  forward(): void {
    const { multiply, gate } = this.arena.kernels;
    const { widths, gates, entry, next } = this;
    const { values, input, inputs, inputStride, weights, bias, output, outputs, stride } = this.recurrent;
    for (let time = 0, row = 0; time < widths.length; row += widths[time++]) {
      const [rows, state, at] = [widths[time], row * inputStride, 4 * row * stride];
      const before = input + 4 * state;
      const last = state - widths[time - 1] * inputStride;
      if (time > 0) values.set(next.values.subarray(last, last + rows * inputStride), state);
      multiply(output + at, stride, bias, 0, before, inputStride, 1, weights, stride, rows, inputs, outputs);
      gate(
        next.input + 4 * state,
        before,
        inputStride,
        gates + at,
        entry.output + at,
        output + at,
        stride,
        rows,
        inputs,
      );
    }
  }
}
