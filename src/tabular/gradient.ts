// The exact policy gradient, which the sampled estimators are compared with.
import type { Agent } from "../agent/agent.js";
import { positive, whole } from "../options/option-types.js";
import { parseSettings } from "../options/parse.js";
import { gradientTerms, type PolicySolution, solvePolicy } from "./bellman.js";
import { type Mdp, masksOf, requireMdp } from "./mdp.js";
import { softmaxTable } from "./policies.js";

/** Computes ∇J for an agent's policy, with any network, in the same order as the agent's parameters θ. */
export async function exactGradient(mdp: Mdp, agent: Agent): Promise<Float32Array> {
  const terms = gradientTerms(solvePolicy(mdp, await agent.policy()));
  const masks = masksOf(mdp.model);
  const steps = {
    observations: terms.map(({ state }) => mdp.model.observations[state]),
    actions: terms.map(({ action }) => action),
    masks: masks && terms.map(({ state }) => masks[state]),
  };
  return agent.surrogate([steps], [terms.map(({ weight }) => weight)]).gradient;
}

interface AscentSettings {
  /** 1000 by default. */
  steps: number;
  /** 0.1 by default. */
  learningRate: number;
  /** Zeros by default: the uniform policy. */
  initialParameters: ArrayLike<number>;
}

/** θ ← θ + learningRate · ∇J on a softmax table, with no sampling. `objectives` has J before each step and after the last. */
export function exactAscent(
  mdp: Mdp,
  settings: Partial<AscentSettings> = {},
): PolicySolution & { parameters: number[]; objectives: number[] } {
  requireMdp(mdp);
  const { steps, learningRate, initialParameters } = parseSettings<AscentSettings>("option", settings, {
    steps: [whole(0), 1000],
    learningRate: [positive, 0.1],
    initialParameters: [undefined, new Float64Array(mdp.observationSpace.n * mdp.actionSpace.n)],
  });
  let parameters = Array.from(initialParameters);
  const objectives: number[] = [];
  for (;;) {
    const solution = solvePolicy(mdp, softmaxTable(mdp, parameters));
    if (objectives.push(solution.objective) > steps) return { ...solution, parameters, objectives };
    parameters = solution.gradient.flat().map((slope, index) => parameters[index] + learningRate * slope);
  }
}
