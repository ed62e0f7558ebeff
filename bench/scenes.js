// An environment that costs nothing, with a grid, an image or a list as its observation. It shows a few random ones in turn.
import { defineEnv, discrete, pointer } from "policygrad";

const SCENES = 16;

export default (space) =>
  defineEnv({
    name: "scenes",
    observationSpace: space,
    actionSpace: space.type === "entities" ? pointer() : discrete(5),
    maxSteps: 100,
    create({ random }) {
      const size = space.width * space.height * space.channels;
      const item = () => Array.from({ length: space.features }, () => random.normal());
      const draw = {
        grid: () => Float64Array.from({ length: size }, () => random.normal()),
        image: () => Uint8Array.from({ length: size }, () => random.int(256)),
        entities: () => Array.from({ length: 1 + random.int(space.max) }, item),
      };
      const scenes = Array.from({ length: SCENES }, draw[space.type]);
      const observe = () => scenes[random.int(SCENES)];
      return { reset: observe, step: () => ({ observation: observe(), reward: random(), terminated: false }) };
    },
  });
