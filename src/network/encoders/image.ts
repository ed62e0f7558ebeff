import type { Part } from "../../spaces/layout.js";
import type { Image } from "../../spaces/spaces.js";
import { Convolution } from "../layers/convolution.js";
import { ImageInput } from "../layers/image-input.js";
import { downsample } from "./downsample.js";
import type { Encoded, EncoderSettings } from "./encoder.js";

/** The longest side after the first convolution, and after the last. */
const [FIRST_SIDE, LAST_SIDE] = [28, 7];
/** Windows with a longer stride do not overlap, since they would be costly. */
const MAX_OVERLAPPING_STRIDE = 4;

/**
 * A strided stack, sized to the image. On 84 × 84 pixels it begins like that of Mnih and others (2016): 8 × 8 windows with a
 * stride of 4, and then twice the channels with a stride of 2.
 */
export function encodeImage(part: Part<Image>, settings: EncoderSettings): Encoded {
  const { network, layout, normalization, channels, frames, bias, nextName } = settings;
  let stride = 1;
  while (Math.max(part.space.width, part.space.height) > stride * FIRST_SIDE) stride *= 2;
  const size = stride > MAX_OVERLAPPING_STRIDE ? stride : Math.max(3, 2 * stride);
  const across = { size, stride, padding: (size - stride) / 2 };
  const down = { size: frames * size, stride: frames * stride, padding: frames * across.padding };
  const input = network.add(new ImageInput(network, part, layout.frameSize, frames, normalization)).output;
  const first = network.add(
    new Convolution(network, input, { name: nextName(), channels, bias, down, across, gain: 2 }),
  );
  return { cells: downsample(first.output, LAST_SIDE, 2 * channels, settings) };
}
