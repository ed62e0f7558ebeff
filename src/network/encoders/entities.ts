import type { Part } from "../../spaces/layout.js";
import type { Entities } from "../../spaces/spaces.js";
import type { Activations } from "../layer.js";
import { DenseWithContext } from "../layers/context.js";
import { Dense } from "../layers/dense.js";
import { ListInput } from "../layers/list-input.js";
import type { Encoded, EncoderSettings } from "./encoder.js";

/** The items enter at this scale, so that a step of the optimiser moves their origin further. */
const ITEM_SCALE = 0.25;

/**
 * With negative weights and a positive bias, a unit starts out active only near a point. The maximum over the list
 * then tells of the items near that point, where that of a plain ReLU tells of the furthest item in some direction.
 */
const LOCAL_UNITS = { weightSum: -4, biasMean: 1.6 };

/**
 * The same dense layers on each item, as in Deep Sets (Zaheer and others, 2017). Before them, the items are shifted by
 * a learned function of the flat parts, so that they can be seen from where the player is.
 */
export function encodeEntities(part: Part<Entities>, settings: EncoderSettings): Encoded {
  const { network, layout, normalization, entityHidden, bias, nextName } = settings;
  const { features } = part.space;
  const shift = settings.addContext(features, { gain: 0 });
  let items: Activations = network.add(new ListInput(network, part, layout.size, normalization)).output;
  if (shift) {
    const options = { name: nextName(), outputs: features, bias, gain: 0, diagonal: ITEM_SCALE };
    items = network.add(new DenseWithContext(network, items, options, shift)).output;
  }
  for (const [index, outputs] of entityHidden.entries()) {
    const initialization =
      index === 0
        ? { gain: shift ? 2 / ITEM_SCALE ** 2 : 2, biasRange: 1 }
        : { gain: 2, ...(bias && index === 1 && LOCAL_UNITS) };
    const options = { name: nextName(), outputs, bias, activation: "relu", ...initialization } as const;
    items = network.add(new Dense(network, items, options)).output;
  }
  return { items };
}
