import type { Part } from "../../spaces/layout.js";
import type { Entities } from "../../spaces/spaces.js";
import type { Activations } from "../layer.js";
import { DenseWithContext } from "../layers/context.js";
import { Dense } from "../layers/dense.js";
import { ListInput } from "../layers/list-input.js";
import type { Encoded, EncoderSettings } from "./encoder.js";

/** The same dense layers on each item, as in Deep Sets (Zaheer and others, 2017). */
export function encodeEntities(part: Part<Entities>, settings: EncoderSettings): Encoded {
  const { network, layout, normalization, entityHidden, bias, nextName } = settings;
  const context = settings.addContext(entityHidden[0]);
  let items: Activations = network.add(new ListInput(network, part, layout.size, normalization)).output;
  for (const [index, outputs] of entityHidden.entries()) {
    const options = {
      name: nextName(),
      outputs,
      bias,
      activation: "relu",
      gain: 2,
      biasRange: Number(index === 0),
    } as const;
    const withContext = index === 0 && context;
    items = network.add(
      withContext ? new DenseWithContext(network, items, options, context) : new Dense(network, items, options),
    ).output;
  }
  return { items };
}
