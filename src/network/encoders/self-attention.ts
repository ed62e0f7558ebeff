import type { Activations } from "../layer.js";
import { Attention, HEAD_SIZE } from "../layers/attention.js";
import { Concat } from "../layers/concat.js";
import { Dense } from "../layers/dense.js";
import type { EncoderSettings } from "./encoder.js";

/** Lets each item of a list attend to the others. A dense layer then mixes what it found with its own features. */
export function addSelfAttention(
  items: Activations,
  { network, attention, bias, nextName }: EncoderSettings,
): Activations {
  const projection = { name: nextName(), outputs: 3 * attention * HEAD_SIZE, bias, gain: 1 };
  const found = network.add(new Attention(network, network.add(new Dense(network, items, projection)).output)).output;
  const joined = network.add(new Concat(network, [items, found])).output;
  const mix = { name: nextName(), outputs: items.columns, bias, activation: "relu", gain: 2 } as const;
  return network.add(new Dense(network, joined, mix)).output;
}
