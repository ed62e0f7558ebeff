import type { Layer } from "../layer.js";
import type { Network } from "../network.js";
import type { LayerOperations } from "../operations.js";
import { Dense, denseOperations } from "./dense.js";
import { Embedding, embeddingOperations } from "./embedding.js";
import { Encoder, encoderOperations } from "./encoder.js";
import { Gru, gruOperations } from "./gru.js";

/** Every kind of layer. */
const OPERATIONS = new Map<unknown, LayerOperations<Layer>>([
  [Dense, denseOperations],
  [Embedding, embeddingOperations],
  [Encoder, encoderOperations],
  [Gru, gruOperations],
]);

export function operationsOf(layer: Layer): LayerOperations<Layer> {
  const operations = OPERATIONS.get(layer.constructor);
  if (!operations) throw new TypeError(`Add the layer ${layer.constructor.name} to network/layers/index.ts.`);
  return operations;
}

/** About how many multiply-adds one sample takes in a network's forward pass. */
export function costOf({ layers }: Network): number {
  return layers.reduce((sum, layer) => sum + (operationsOf(layer).cost?.(layer) ?? 0), 0);
}
