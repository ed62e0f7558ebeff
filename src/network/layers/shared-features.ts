import type { Activations, Batch, Layer } from "../layer.js";
import type { Network } from "../network.js";
import type { LayerOperations } from "../operations.js";

/** The first layers of another network, as the input of this one. They run only if they have not just run on the same batch. */
export class SharedFeatures implements Layer {
  private readonly layers: Layer[];

  constructor(
    private readonly owner: Network,
    readonly output: Activations,
  ) {
    this.layers = owner.layers.slice(0, owner.layers.findIndex((layer) => layer.output === output) + 1);
  }

  forward(batch: Batch): void {
    if (this.owner.latestBatch !== batch) this.owner.forward(batch, this.layers);
  }
}

/** The owner's operations cover those layers. */
export const sharedFeaturesOperations: LayerOperations<SharedFeatures> = { toOnnx() {} };
