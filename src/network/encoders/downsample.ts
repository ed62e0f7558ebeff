import type { CellActivations } from "../layer.js";
import { Convolution } from "../layers/convolution.js";
import type { EncoderSettings } from "./encoder.js";

/** Adds 3 × 3 convolutions that each halve the sides, until neither is longer than `side`. */
export function downsample(
  input: CellActivations,
  side: number,
  channels: number,
  settings: EncoderSettings,
): CellActivations {
  const { network, bias, nextName } = settings;
  const window = { size: 3, stride: 2, padding: 1 };
  let last = input;
  while (Math.max(last.cells.width, last.cells.height) > side) {
    const options = { name: nextName(), channels, bias, down: window, across: window, gain: 2 };
    last = network.add(new Convolution(network, last, options)).output;
  }
  return last;
}
