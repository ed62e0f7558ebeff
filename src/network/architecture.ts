import type { Activation } from "../options/options.js";
import { addFirstLayer, type Features } from "./features.js";
import type { Activations } from "./layer.js";
import { Dense, type DenseOptions } from "./layers/dense.js";
import type { Network } from "./network.js";
import { Gru, gateOptions } from "./optional-layers.js";

export interface Architecture {
  /** The layers that have weights are called NAME.0, NAME.1 and so on. */
  readonly name: string;
  readonly hidden: readonly number[];
  readonly activation: Activation;
  readonly bias: boolean;
  /** The size of the GRU, if there is one, and where its state begins in a row of the rollout's hidden states. */
  readonly memory?: number;
  readonly stateOffset: number;
  readonly outputs: number;
}

/**
 * The first layer's biases are spread over the range of the normalised inputs, so that its units' nonlinearities lie at different
 * places. Otherwise they would all lie at the mean, and a rule such as "jump when near" would be slow to learn.
 */
const FIRST_BIAS_RANGE = 1.5;

/** Adds hidden layers → GRU, if any → linear output layer, and returns that last layer. */
export function addLayers(network: Network, features: Features, architecture: Architecture): Dense {
  const { name, hidden, activation, bias, memory, stateOffset, outputs } = architecture;
  let last: Activations | undefined;
  let count = 0;
  const addDense = (own: Omit<DenseOptions, "name" | "bias">): Dense => {
    const options = { ...own, name: `${name}.${count++}`, bias };
    return last
      ? network.add(new Dense(network, last, options))
      : addFirstLayer(network, features, { biasRange: FIRST_BIAS_RANGE, ...options });
  };

  for (const width of hidden) last = addDense({ outputs: width, activation, gain: 2 }).output;
  if (memory) {
    const { output } = addDense(gateOptions(memory));
    last = network.add(new Gru(network, output, { name: `${name}.${count++}`, bias }, stateOffset)).output;
  }
  // The output layer starts at zero, so a new policy is uniform and a new critic constant, whatever their inputs. The
  // first batch can therefore calibrate the normalisers and still be on-policy.
  return addDense({ outputs, gain: 0, biasRange: 0 });
}
