// What the encoders of a grid, an image and a list have in common. Each uses ReLU, whatever the hidden layers use.
import type { Normalization } from "../../kernels/kernels.js";
import type { Layout } from "../../spaces/layout.js";
import type { Activations } from "../layer.js";
import type { Initialization } from "../layers/dense.js";
import type { Network } from "../network.js";

/** The options of the same names. Each is present if the observation has a part that it applies to. */
export interface EncoderSizes {
  readonly channels?: number;
  readonly convolutions?: number;
  readonly frames?: number;
  readonly entityHidden?: readonly number[];
  readonly attention?: number;
}

export interface EncoderSettings extends Required<EncoderSizes> {
  readonly network: Network;
  readonly layout: Layout;
  readonly normalization: Normalization;
  readonly bias: boolean;
  /** Gives the name of the next layer that has weights. */
  nextName(): string;
  /** Adds a linear layer on the flat parts of the observation, if there are any. See `layers/context.ts`. */
  addContext(outputs: number, initialization: Initialization): Activations | undefined;
}

export interface Encoded {
  /** The features of each cell or item. They are pooled, and a pointer reads them. */
  readonly items?: Activations;
  /** Cells that the hidden layers see one by one, and so know the places of. */
  readonly cells?: Activations;
}
