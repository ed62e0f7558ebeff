import type { Command } from "commander";
import { formatCount } from "../base/format.js";
import { loadEnv } from "../node/envs/load-env.js";
import { openSavedPolicy } from "../node/runs/saved-policy.js";
import { type PolicySolution, solvePolicy, type Values } from "../tabular/bellman.js";
import { type Mdp, requireMdp } from "../tabular/mdp.js";
import type { Model } from "../tabular/model.js";
import { type OptimalSolution, solveOptimal } from "../tabular/optimal.js";
import { addEnvFlags, type EnvFlags, readEnvFlags } from "./flags.js";
import { formatTable, joinPresent, sanitize } from "./format.js";
import { print, printJson } from "./output.js";

const MAX_ROWS = 200;
const ARROWS = "↑↓←→";

export function addSolve(program: Command): void {
  const command = program
    .command("solve")
    .description("Give the exact values, optimal policy and gradient of a finite MDP")
    .argument("<mdp>", "A YAML or JSON file, a maze in a .txt file, or a built-in such as maze")
    .option("--policy <run>", "Also solve for a trained policy: a run folder, or a policy file");
  addEnvFlags(command).action(run);
}

async function run(name: string, { policy: path, ...flags }: EnvFlags & { policy?: string }): Promise<void> {
  const { source, json } = await readEnvFlags(name, flags);
  const mdp = (await loadEnv(source)) as Mdp;
  requireMdp(mdp);
  const { model } = mdp;
  const trained = path === undefined ? undefined : solvePolicy(mdp, openSavedPolicy(path).policy);
  const [optimal, uniform] = [solveOptimal(mdp), solvePolicy(mdp, "uniform")];
  if (json) {
    const policy = byState(model, (state) => model.actions[optimal.policy[state]]);
    const others = { uniform: namePolicy(model, uniform), trained: trained && namePolicy(model, trained) };
    return printJson("result", { gamma: mdp.gamma, optimal: { ...nameValues(model, optimal), policy }, ...others });
  }
  const sections = [
    `${sanitize(mdp.name)}: ${formatCount(model.states.length)} states, ${formatCount(model.actions.length)} actions, gamma ${mdp.gamma}`,
    `The optimal policy: J = ${formatValue(optimal.objective)}`,
    mdp.grid ? drawMaze(mdp.grid, optimal) : listOptimal(model, optimal),
    mdp.observationSpace.n < model.states.length &&
      "That policy sees the state. An agent here sees less, so its best may be worse, and random.",
    `The ${trained ? "trained" : "uniform"} policy: J = ${formatValue((trained ?? uniform).objective)}`,
    listPolicy(model, trained ?? uniform),
  ];
  print(joinPresent(sections, "\n\n"));
}

function formatValue(value: number): string {
  return `${Number(Math.abs(value) >= 1 ? value.toFixed(6) : value.toPrecision(6))}`;
}

/** Draws the policy as a grid of arrows. A maze of up to 8 columns also gets a grid of its state values. */
function drawMaze({ states, marks }: NonNullable<Mdp["grid"]>, { policy, values }: OptimalSolution): string {
  const width = marks[0].length;
  const arrows = states.map((row, at) =>
    row.map((state, column) => ARROWS[policy[state]] ?? marks[at][column]).join(width > 40 ? "" : " "),
  );
  if (width > 8) return arrows.join("\n");
  return formatTable(
    states.map((row, at) => [arrows[at], "", ...row.map((state) => (state < 0 ? "#" : formatValue(values[state])))]),
  );
}

function listOptimal({ states, actions }: Model, { policy, values }: OptimalSolution): string {
  return truncatedTable(
    ["state", "V", "action"],
    states.map((name, state) => [name, formatValue(values[state]), actions[policy[state]] ?? "(terminal)"]),
  );
}

function listPolicy({ states, actions, outcomes, observations }: Model, solution: PolicySolution): string {
  const { values, probabilities, actionValues, gradient } = solution;
  if (states.length > MAX_ROWS) return "Its values and gradient are too many to list; --json has them.";
  const rows = outcomes.flatMap((choices, state) =>
    [...choices.keys()]
      .filter((action) => choices[action].length > 0)
      .map((action, place) => [
        ...(place === 0 ? [states[state], formatValue(values[state])] : ["", ""]),
        actions[action],
        ...[probabilities[state], actionValues[state], gradient[observations[state]]].map((row) =>
          formatValue(row[action]),
        ),
      ]),
  );
  return truncatedTable(["state", "V", "action", "π", "Q", "∇J"], rows);
}

function truncatedTable(head: string[], rows: string[][]): string {
  const rest =
    rows.length > MAX_ROWS ? `\n… and ${formatCount(rows.length - MAX_ROWS)} more; --json has them all.` : "";
  return formatTable([head, ...rows.slice(0, MAX_ROWS)]) + rest;
}

function byState<Value>({ states }: Model, read: (state: number) => Value): Record<string, Value> {
  return Object.fromEntries(states.map((name, state) => [name, read(state)]));
}

/** Makes a record by state name and action name, without terminal states or illegal actions. */
function byAction(model: Model, read: (state: number) => readonly number[]): object {
  return byState(model, (state) => {
    const legal = model.outcomes[state].flatMap((list, action) =>
      list.length > 0 ? [[model.actions[action], read(state)[action]]] : [],
    );
    return legal.length > 0 ? Object.fromEntries(legal) : undefined;
  });
}

function nameValues(model: Model, { objective, values, actionValues }: Values): object {
  return {
    objective,
    values: byState(model, (state) => values[state]),
    actionValues: byAction(model, (state) => actionValues[state]),
  };
}

function namePolicy(model: Model, solution: PolicySolution): object {
  return {
    ...nameValues(model, solution),
    probabilities: byAction(model, (state) => solution.probabilities[state]),
    gradient: byAction(model, (state) => solution.gradient[model.observations[state]]),
  };
}
