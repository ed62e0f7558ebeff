// The first half of a network: from an observation to one vector of features.
import type { Part } from "../spaces/layout.js";
import type { EncoderSettings, EncoderSizes } from "./encoders/encoder.js";
import type { Activations } from "./layer.js";
import { Dense, type DenseOptions, type Initialization } from "./layers/dense.js";
import { Embedding } from "./layers/embedding.js";
import type { FlatInput } from "./layers/flat-input.js";
import type { Network } from "./network.js";
import { addSelfAttention, Concat, encodeEntities, encodeGrid, encodeImage, Pooling } from "./optional-layers.js";

const ENCODERS = { grid: encodeGrid, image: encodeImage, entities: encodeEntities };

export interface Features {
  /** The real numbers: what each encoder gives, and then the flat parts' own. */
  readonly numbers: Activations;
  /** It has the one-hot inputs, which follow the numbers. */
  readonly flat: FlatInput;
  /** For each grid and list, the features of its cells or items. */
  readonly items: ReadonlyMap<Part, Activations>;
}

/** Adds the input layers, and an encoder for each grid, image and list. The layers of part P are called encoder.P.0 and so on. */
export function addFeatures(network: Network, flat: FlatInput, sizes: EncoderSizes & { bias: boolean }): Features {
  const { layout, normalization, output } = network.add(flat);
  const items = new Map<Part, Activations>();
  const summaries: Activations[] = [];
  for (const [index, part] of layout.structured.entries()) {
    let count = 0;
    const nextName = (): string => `encoder.${index}.${count++}`;
    const addContext = (outputs: number, initialization: Initialization): Activations | undefined => {
      if (output.columns + layout.categoryCount === 0) return undefined;
      const options = { name: nextName(), outputs, bias: sizes.bias, ...initialization };
      return addFirstLayer(network, { numbers: output, flat }, options).output;
    };
    const settings = { ...sizes, network, layout, normalization, nextName, addContext } as EncoderSettings;
    const encoded = ENCODERS[part.space.type](part as never, settings);
    if (encoded.items) {
      const own = sizes.attention && encoded.items.offsets ? addSelfAttention(encoded.items, settings) : encoded.items;
      items.set(part, own);
      summaries.push(network.add(new Pooling(network, own)).output);
    }
    if (encoded.cells) summaries.push(encoded.cells);
  }
  if (summaries.length === 0) return { numbers: output, flat, items };
  const inputs = output.columns > 0 ? [...summaries, output] : summaries;
  return { numbers: network.add(new Concat(network, inputs)).output, flat, items };
}

/** Adds a dense layer on the numbers and the one-hot inputs. */
export function addFirstLayer(
  network: Network,
  { numbers, flat }: Omit<Features, "items">,
  options: DenseOptions,
): Dense {
  const { categoryCount } = flat.layout;
  return network.add(
    categoryCount > 0
      ? new Embedding(network, numbers, options, flat.indices, categoryCount)
      : new Dense(network, numbers, options),
  );
}
