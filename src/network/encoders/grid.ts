import type { Part } from "../../spaces/layout.js";
import type { Grid } from "../../spaces/spaces.js";
import { Convolution } from "../layers/convolution.js";
import { GridInput } from "../layers/grid-input.js";
import { downsample } from "./downsample.js";
import type { Encoded, EncoderSettings } from "./encoder.js";

/** The hidden layers see each cell of a grid up to this size. A larger one is scaled down first. */
const MAX_SIDE = 12;

/** A 3 × 3 convolution, and then residual ones. Each lets a cell see one cell further. */
export function encodeGrid(part: Part<Grid>, settings: EncoderSettings): Encoded {
  const { network, layout, normalization, channels, convolutions, bias, nextName } = settings;
  const window = { size: 3, stride: 1, padding: 1 };
  const common = { channels, bias, down: window, across: window };
  const context = settings.addContext(channels, { gain: 1, biasRange: 0.5 });
  const input = network.add(new GridInput(network, part, layout.size, normalization)).output;
  // Only one of a category's inputs is other than 0.
  const gain = 2 * (part.space.categories ?? 1);
  let items = network.add(new Convolution(network, input, { ...common, name: nextName(), gain, context })).output;
  for (let layer = 0; layer < convolutions; layer++)
    items = network.add(
      new Convolution(network, items, { ...common, name: nextName(), gain: 0.5, residual: true }),
    ).output;
  return { items, cells: downsample(items, MAX_SIDE, channels, settings) };
}
