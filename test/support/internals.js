// Ways into the parts of a run, for tests that look at more than its result.
import { defineEnv } from "policygrad";
import { Yielder } from "../../src/base/yielder.js";
import { loadBlas } from "../../src/node/platform/blas.js";
import { coefficientsAt } from "../../src/options/options.js";
import { Policy } from "../../src/policy/policy.js";
import { resolveOptions } from "../../src/training/resolve-options.js";
import { Trainer } from "../../src/training/trainer.js";

function hasBlas() {
  try {
    return Boolean(loadBlas());
  } catch (error) {
    // CI installs one, so there its absence is a failure.
    if (process.env.CI) throw error;
    return false;
  }
}

export const KERNEL_BACKENDS = ["portable", "fma"];
export const BACKENDS = [...KERNEL_BACKENDS, ...(hasBlas() ? ["blas"] : [])];

export async function openTrainer(definition, given) {
  const env = defineEnv(definition);
  const options = resolveOptions(given, env);
  const trainer = await Trainer.open(env, options);
  return { trainer, coefficients: coefficientsAt(options, 0), yielder: new Yielder() };
}

/** A linear policy on one number, whose outputs are `outputs` wherever the network sees 0. */
export function linearPolicy(actionSpace, outputs, { weights, logStd = [], mean = 0, scale = 1, ...spec } = {}) {
  return Policy.from({
    spec: {
      observationSpace: { type: "box", shape: [1], low: [-Infinity], high: [Infinity] },
      actionSpace,
      hidden: [],
      activation: "tanh",
      bias: true,
      normalizeObservations: true,
      scaleActions: true,
      actionRepeat: 1,
      masked: false,
      environment: { name: "by-hand" },
      ...spec,
    },
    parameters: Float32Array.from([...(weights ?? outputs.map(() => 0)), ...outputs, ...logStd]),
    mean: Float64Array.of(mean),
    scale: Float64Array.of(scale),
  });
}
