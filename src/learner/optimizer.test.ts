import { expect, test } from "vitest";
import { openLearningArena } from "../kernels/backends.js";
import { allocateAdam, optimizerStep, rescaleAdam } from "./optimizer.js";

/** How far Adam moves one parameter, at a rate of 1, along these gradients. `between` is called halfway. */
async function distance(earlier, later, between) {
  const arena = await openLearningArena("portable");
  const state = {
    weights: arena.allocate(Float32Array, 4),
    gradient: arena.allocate(Float32Array, 4),
    adam: allocateAdam(arena, 4),
  };
  const follow = (gradients) => {
    for (const gradient of gradients) {
      state.gradient.fill(gradient);
      optimizerStep(arena.kernels, state, 1, 1);
    }
  };
  follow(earlier);
  between?.(state.adam);
  const start = state.weights[0];
  follow(later);
  return state.weights[0] - start;
}

const calm = (steps) => new Array(steps).fill(0);

test("one gradient after a long calm moves a parameter by four full steps in all, where plain Adam takes 32", async () => {
  expect(await distance(calm(10_000), [1, ...calm(200)])).toBeCloseTo(4, 1);
});

test("rescaled moments give the steps that gradients in the new unit would have", async () => {
  const rescaled = await distance([8, -16, 24], [1, 2], (adam) => rescaleAdam(adam, 1 / 8));
  expect(rescaled).toBeCloseTo(await distance([1, -2, 3], [1, 2]), 5);
});
