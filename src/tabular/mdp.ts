import { mustBe, UsageError } from "../base/errors.js";
import { refuseUnknownKeys } from "../base/spelling.js";
import { defineEnv, type EnvDefinition } from "../environment/contract.js";
import { fraction, whole } from "../options/option-types.js";
import { parseValue, requireRecord } from "../options/parse.js";
import { STEP_CAP } from "../rollout/collector.js";
import { type Discrete, discrete } from "../spaces/spaces.js";
import { buildModel, type MdpDefinition, type Model } from "./model.js";

/** An environment whose dynamics are known, so that it can be solved exactly as well as trained on. */
export interface Mdp extends EnvDefinition<Discrete, Discrete, "alone"> {
  gamma: number;
  model: Model;
  /** For a maze, row by row from the top: each cell's state, or −1 for a wall, and its mark in the layout. */
  grid?: { states: readonly (readonly number[])[]; marks: readonly string[] };
}

/** The actions of a maze, in order, each as a step of [rows down, columns right]. */
export const MAZE_MOVES = { up: [-1, 0], down: [1, 0], left: [0, -1], right: [0, 1] };

const FIELDS = ["name", "description", "gamma", "start", "transitions", "states", "observations", "maxSteps", "render"];
const MAX_HORIZON = 100_000;

/**
 * Checks a finite MDP, and makes it an environment. Actions that a state lacks are masked.
 * @example defineMdp({ gamma: 0.9, start: "home", transitions: [{ state: "home", action: "walk", next: "work" }] })
 */
export function defineMdp(definition: MdpDefinition): Mdp {
  requireRecord("The MDP", definition, "{ gamma, start, transitions }");
  refuseUnknownKeys(definition, FIELDS, "MDP field");
  const { name = "mdp", description, maxSteps, render } = definition;
  if (render !== undefined && typeof render !== "function")
    throw new UsageError(mustBe("render", render, "a function"));
  const gamma = parseValue<number>("gamma", fraction, definition.gamma);
  const model = buildModel(definition);
  const { observations, outcomes } = model;
  const starts = model.start
    .map((probability, next) => ({ next, probability }))
    .filter((start) => start.probability > 0);
  const masks = masksOf(model);
  const env = defineEnv({
    name,
    description,
    observationSpace: discrete(new Set(observations).size),
    actionSpace: discrete(model.actions.length),
    maxSteps:
      maxSteps === undefined || maxSteps === Infinity ? horizon(gamma) : parseValue("maxSteps", whole(1), maxSteps),
    create({ random }) {
      let state = 0;
      let latest: number | undefined;
      return {
        reset() {
          state = sampleFrom(starts, random()).next;
          latest = undefined;
          return observations[state];
        },
        step(action) {
          const { next, reward } = sampleFrom(outcomes[state][action], random());
          state = next;
          latest = action;
          return { observation: observations[state], reward, terminated: outcomes[state].length === 0 };
        },
        actionMask: masks && (() => masks[state]),
        render: render && ((context) => render(context, state, latest)),
      };
    },
  });
  return { ...env, gamma, model };
}

export function isMdp(env: unknown): env is Mdp {
  return Array.isArray((env as Partial<Mdp> | undefined)?.model?.outcomes);
}

export function requireMdp(env: unknown): void {
  if (isMdp(env)) return;
  const name = (env as Partial<Mdp> | undefined)?.name;
  const subject = typeof env === "object" && name ? `The environment "${name}"` : "This";
  throw new UsageError(
    `${subject} is not a finite MDP. Exact answers need one from defineMdp, a YAML or JSON file, or a maze.`,
  );
}

/** The legal actions of each state, or undefined if every non-terminal state allows every action. */
export function masksOf({ outcomes }: Model): boolean[][] | undefined {
  const masks = outcomes.map((choices) => choices.map((list) => list.length > 0));
  return masks.some((mask) => mask.includes(false)) ? masks : undefined;
}

/** The default `maxSteps`: the step at which γᵗ falls below 1e-6, up to a limit. */
export function horizon(gamma: number): number {
  return gamma === 1 ? STEP_CAP : Math.max(1, Math.min(Math.ceil(Math.log(1e-6) / Math.log(gamma)), MAX_HORIZON));
}

/** Picks an item by its probability, given a number that is uniform on [0, 1). */
export function sampleFrom<Item extends { probability: number }>(items: readonly Item[], uniform: number): Item {
  let index = 0;
  for (let rest = uniform - items[0].probability; rest >= 0 && index < items.length - 1;)
    rest -= items[++index].probability;
  return items[index];
}
