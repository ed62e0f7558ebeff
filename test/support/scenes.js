// Environments whose observations are grids, images and lists, drawn at random.
import { box, defineEnv, dict, discrete, entities, grid, image, pointer } from "policygrad";

/** A random value of an observation space. */
export function sampleOf(space, random) {
  const list = (length, draw) => Array.from({ length }, draw);
  const { width, height, channels, categories } = space;
  return {
    discrete: () => random.int(space.n),
    box: () => list(space.low.length, () => random.normal()),
    grid: () => list(width * height * (channels ?? 1), () => (categories ? random.int(categories) : random.normal())),
    image: () => list(width * height * channels, () => random.int(256)),
    entities: () => list(random.int(space.max + 1), () => list(space.features, () => random.normal())),
    dict: () => Object.fromEntries(Object.entries(space.spaces).map(([key, part]) => [key, sampleOf(part, random)])),
  }[space.type]();
}

export function scenes(observationSpace, actionSpace = discrete(3)) {
  return defineEnv({
    name: "scenes",
    observationSpace,
    actionSpace,
    maxSteps: 4,
    create({ random }) {
      const observe = () => sampleOf(observationSpace, random);
      return { reset: observe, step: () => ({ observation: observe(), reward: random.normal(), terminated: false }) };
    },
  });
}

/** Every kind of part at once. */
export const everything = scenes(
  dict({
    gold: box({ low: -9, high: 9, shape: [1] }),
    map: grid({ width: 4, height: 3, categories: 3 }),
    rocks: entities({ max: 5, features: 2 }),
    screen: image({ width: 29, height: 17, channels: 3 }),
  }),
  dict({ build: pointer({ to: "map", choices: 2 }), move: discrete(3), zap: pointer({ to: "rocks" }) }),
);
export const SMALL_ENCODERS = { channels: 4, convolutions: 1, entityHidden: [8], attention: 2, hidden: [6] };
