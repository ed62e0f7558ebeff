import type { Layer } from "../layer.js";
import type { Network } from "../network.js";
import type { LayerOperations } from "../operations.js";
import { Attention, attentionOperations } from "./attention.js";
import { Concat, concatOperations } from "./concat.js";
import { DenseWithContext, denseWithContextOperations } from "./context.js";
import { Convolution, convolutionOperations } from "./convolution.js";
import { Dense, denseOperations } from "./dense.js";
import { Embedding, embeddingOperations } from "./embedding.js";
import { FlatInput, flatInputOperations } from "./flat-input.js";
import { GridInput, gridInputOperations } from "./grid-input.js";
import { Gru, gruOperations } from "./gru.js";
import { ImageInput, imageInputOperations } from "./image-input.js";
import { ListInput, listInputOperations } from "./list-input.js";
import { PointerHead, pointerHeadOperations } from "./pointer.js";
import { Pooling, poolingOperations } from "./pooling.js";
import { SharedFeatures, sharedFeaturesOperations } from "./shared-features.js";

/** Every kind of layer. */
const OPERATIONS = new Map<unknown, LayerOperations<Layer>>([
  [Attention, attentionOperations],
  [Concat, concatOperations],
  [Convolution, convolutionOperations],
  [Dense, denseOperations],
  [DenseWithContext, denseWithContextOperations],
  [Embedding, embeddingOperations],
  [FlatInput, flatInputOperations],
  [GridInput, gridInputOperations],
  [Gru, gruOperations],
  [ImageInput, imageInputOperations],
  [ListInput, listInputOperations],
  [PointerHead, pointerHeadOperations],
  [Pooling, poolingOperations],
  [SharedFeatures, sharedFeaturesOperations],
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
