import { EnvironmentError, messageOf, PolicygradError } from "../../base/errors.js";
import { drawMazePolicy } from "../../catalog/pictures/tabular.js";
import type { Env, EnvDefinition } from "../../environment/contract.js";
import { Policy } from "../../policy/policy.js";
import type { PolicyData } from "../../policy/spec.js";
import { type PolicySolution, solvePolicy } from "../../tabular/bellman.js";
import { isMdp, type Mdp } from "../../tabular/mdp.js";

/** A larger maze takes too long to solve for each new policy, and its arrows would be too small to see. */
const MAX_SOLVED_STATES = 900;

/** Returns a function that clears a canvas and renders a copy on it. A maze also shows the policy and its values. */
export function createRenderer(
  env: EnvDefinition,
  policy: PolicyData | undefined,
): (canvas: HTMLCanvasElement, copy: Env, viewer: number | undefined) => void {
  const grid = isMdp(env) ? env.grid : undefined;
  const solution = grid && solve(env as Mdp, policy);
  return (canvas, copy, viewer) => {
    const context = canvas.getContext("2d") as CanvasRenderingContext2D;
    context.reset();
    try {
      copy.render?.(context, viewer);
    } catch (error) {
      throw new EnvironmentError(`render() threw: ${messageOf(error)}`, { cause: error });
    }
    if (grid && solution) drawMazePolicy(context, grid, solution);
  };
}

function solve(mdp: Mdp, policy: PolicyData | undefined): PolicySolution | undefined {
  if (mdp.model.states.length > MAX_SOLVED_STATES) return undefined;
  try {
    return solvePolicy(mdp, policy ? Policy.from(policy) : "uniform");
  } catch (error) {
    // With no discount, a policy that may never end an episode has no finite values.
    if (!(error instanceof PolicygradError)) throw error;
  }
}
