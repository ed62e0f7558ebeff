import { EnvironmentError } from "../base/errors.js";
import { refuseUnknownKeys } from "../base/spelling.js";
import { mean, standardError } from "../base/statistics.js";
import { checkDefinition, type EnvDefinition, seatsOf } from "../environment/contract.js";
import { FALSE_BOUNDS_FIX, findFalseBounds } from "../evaluation/probes.js";
import { positive, whole } from "../options/option-types.js";
import { parseValue, requireRecord } from "../options/parse.js";
import { seedType } from "../options/table.js";
import { STEP_CAP } from "../rollout/collector.js";
import type { FinishedEpisode } from "../rollout/env-state.js";
import { ZeroSumDetector } from "../selfplay/zero-sum-detector.js";
import { Layout } from "../spaces/layout.js";
import type { Space } from "../spaces/spaces.js";
import { fieldOf } from "../spaces/values.js";
import { resolveOptions } from "../training/resolve-options.js";
import { RandomPlay } from "./random-play.js";
import { guessStructure } from "./structure.js";

export interface Finding {
  /** An error breaks the environment contract. A warning is for something that is allowed, but often a mistake. */
  severity: "error" | "warning";
  problem: string;
  fix: string;
  /** The stack trace, if the environment's own code threw. */
  stack?: string;
}

export interface CheckResult {
  /** True if there are no findings, or only warnings. */
  ok: boolean;
  findings: Finding[];
  steps: number;
  episodes: number;
  /** The speed of one copy, counting only the time spent inside the environment. */
  stepsPerSecond: number | null;
  /** With several seats: whether their returns in random play are opposed, or null if the episodes did not show. */
  competitive?: boolean | null;
  /** The statistics of the random episodes. They are null if no episode ended. */
  meanReturn: number | null;
  standardError: number | null;
  meanLength: number | null;
}

export interface CheckRequest<O extends Space = Space, A extends Space = Space> {
  env: EnvDefinition<O, A>;
  /** Play stops after this many episodes (200 by default) or seconds (3 by default), whichever comes first. */
  episodes?: number;
  seconds?: number;
  seed?: number;
}

const failure = (problem: string, fix: string): Finding => ({ severity: "error", problem, fix });
const warning = (problem: string, fix: string): Finding => ({ severity: "warning", problem, fix });

/** Plays an environment at random, and finds what would go wrong in training. */
export async function check<O extends Space, A extends Space>(request: CheckRequest<O, A>): Promise<CheckResult> {
  requireRecord("The argument of check", request, "{ env }");
  refuseUnknownKeys(request, ["env", "episodes", "seconds", "seed"], "option");
  const env = checkDefinition(request.env as EnvDefinition);
  const episodes = parseValue<number>("episodes", whole(1), request.episodes ?? 200);
  const seconds = parseValue<number>("seconds", positive, request.seconds ?? 3);
  const seed = parseValue<number>("seed", seedType, request.seed ?? 1);
  for (const algorithm of Object.keys(env.tuned ?? {})) resolveOptions({ algorithm }, env);

  const played = new RandomPlay(env);
  const findings: Finding[] = [];
  try {
    const unseeded = await callsMathRandom(() => played.play({ episodes, seconds, seed }));
    findings.push(...(await checkDeterminism(env, played, seed, unseeded)), ...checkEnding(env, played));
    // If the action bounds are far too wide, the rewards of random actions are meaningless, so they are not checked.
    const problem = await findFalseBounds(env);
    if (problem) findings.push(failure(problem, FALSE_BOUNDS_FIX));
    else findings.push(...checkSignals(env, played));
  } catch (error) {
    if (!(error instanceof EnvironmentError)) throw error;
    const stack = error.cause instanceof Error ? error.cause.stack : undefined;
    const fix = stack
      ? "The stack shows where. Every action must work in every state, unless an actionMask() rules it out."
      : "Change what is returned, or the definition, so that they agree.";
    findings.push({ ...failure(error.message, fix), stack });
  }
  findings.push(...checkBounds(env, played), ...checkStructure(env, played));

  const returns = played.episodes.map((episode) => episode.return);
  const ended = returns.length > 0;
  return {
    ok: findings.every(({ severity }) => severity !== "error"),
    findings,
    steps: played.steps,
    episodes: returns.length,
    stepsPerSecond: played.steps > 0 ? played.steps / played.seconds : null,
    ...(seatsOf(env) > 1 && { competitive: new ZeroSumDetector(env).observe(played.episodes) ?? null }),
    meanReturn: ended ? mean(returns) : null,
    standardError: ended ? standardError(returns) : null,
    meanLength: ended ? mean(played.episodes.map((episode) => episode.length)) : null,
  };
}

async function callsMathRandom(work: () => Promise<unknown>): Promise<boolean> {
  const original = Math.random;
  let called = false;
  Math.random = () => {
    called = true;
    return original();
  };
  await work().finally(() => {
    Math.random = original;
  });
  return called;
}

/** Replays the first episodes in three ways: unchanged, beside a second copy, and with episode 0 left out. */
async function checkDeterminism(
  env: EnvDefinition,
  played: RandomPlay,
  seed: number,
  unseeded: boolean,
): Promise<Finding[]> {
  const differs = async (settings: object): Promise<boolean> =>
    (await new RandomPlay(env).play({ seed, ...settings })).differsFrom(played);
  const seeded = "Draw from the `random` that create() is given (in Python, self.np_random), and use no clock.";
  if (await differs({ episodes: 8 })) {
    const problem = `The same seed and actions gave a different episode${unseeded ? ", and Math.random was called" : ""}.`;
    const fix = unseeded ? seeded : `${seeded} Make no generator without a seed, and keep no state outside the copy.`;
    return [failure(problem, fix)];
  }
  if (await differs({ count: 2 })) {
    const fix = "Keep all that changes inside create(), and none of it at the top of a module.";
    return [failure("Two copies disturb each other: they share state.", fix)];
  }
  if (await differs({ first: 1, episodes: 7 })) {
    const fix =
      "Have reset() restore every variable that step() changes. Until then, a resumed run restarts its episodes.";
    return [warning("An episode depends on the ones before it.", fix)];
  }
  return unseeded ? [warning("Math.random was called, though it changed nothing in these episodes.", seeded)] : [];
}

function checkEnding({ maxSteps }: EnvDefinition, { episodes, steps }: RandomPlay): Finding[] {
  const cut = episodes.filter((episode) => episode.cut).length;
  const fix = "Give the definition a maxSteps, or return terminated: true at a real end.";
  if (cut > 0) {
    const problem = `${cut} of ${episodes.length} episodes never ended: they were cut at ${STEP_CAP} steps.`;
    return [cut === episodes.length ? failure(problem, fix) : warning(problem, fix)];
  }
  if (episodes.length > 0 || maxSteps !== undefined) return [];
  return [warning(`No episode ended in ${steps} steps, which is all that there was time for.`, fix)];
}

function checkSignals(
  { observationSpace, players = 0 }: EnvDefinition,
  { episodes, rewards, min, max, acted }: RandomPlay,
): Finding[] {
  const findings: Finding[] = [];
  if (acted.size < players) {
    const fix = "Have step() pass the turn on, and currentPlayer() say to whom.";
    findings.push(warning(`Only ${acted.size} of the ${players} players ever had a move.`, fix));
  }
  const fixed = episodes.length >= 30 && rewards.min < rewards.max ? seatWithFixedReturn(episodes) : undefined;
  if (fixed !== undefined) {
    const fix =
      "Pay every seat its own result, also on another's move, as in [1, -1] when seat 0 wins; and let either side win some random games.";
    const problem = `The return of ${players ? "player" : "agent"} ${fixed} never changed, so it has nothing to play for.`;
    findings.push(warning(problem, fix));
  }
  // A constant reward for each step still teaches survival, if the episodes differ in length.
  if (rewards.min === rewards.max && episodes.every((episode) => episode.return === episodes[0].return)) {
    const fix =
      "If random play cannot reach the goal, pay for progress toward it, start some episodes near it, or raise actionRepeat.";
    const problem = `The reward never changed: it was ${rewards.min} at every step, so no action looks better than another.`;
    findings.push(warning(problem, fix));
  }
  if (observationSpace.type !== "discrete" && min.every((value, index) => value === max[index])) {
    const fix = "Build it from the current state in both reset() and step().";
    findings.push(warning("The observation never changed, so the policy is blind.", fix));
  }
  return findings;
}

/** In a game with several seats, finds the first seat that had the same return in every episode. */
function seatWithFixedReturn(episodes: readonly FinishedEpisode[]): number | undefined {
  const returns = new Map<number, Set<number>>();
  for (const { seat, return: seatReturn } of episodes.flatMap(({ seats = [] }) => seats))
    returns.set(seat, (returns.get(seat) ?? new Set()).add(seatReturn));
  const seen = (seat: number): boolean => episodes.every(({ seats = [] }) => seats.some((one) => one.seat === seat));
  return [...returns].find(([seat, values]) => values.size === 1 && seen(seat))?.[0];
}

function checkStructure({ observationSpace }: EnvDefinition, { samples }: RandomPlay): Finding[] {
  return new Layout(observationSpace).parts.flatMap((part) => {
    const guess = guessStructure(part, samples);
    if (!guess) return [];
    const problem = `${fieldOf(part, "observation")} looks like ${guess.looksLike}, but its space is flat, so each place must be learned apart.`;
    return warning(problem, `If it is one, use ${guess.space}, which usually learns far more from each step.`);
  });
}

function checkBounds({ observationSpace }: EnvDefinition, { min, max }: RandomPlay): Finding[] {
  const findings = new Layout(observationSpace).parts.flatMap((part) => {
    const { space, offset } = part;
    if (space.type !== "box") return [];
    return space.low.flatMap((low, index): Finding[] => {
      const high = space.high[index];
      // The tolerance allows for rounding to float32, which many environments use for their bounds or values.
      const outside = [min[offset + index], max[offset + index]].find(
        (value) => Number.isFinite(value) && Math.max(low - value, value - high) > 1e-6 * Math.abs(value),
      );
      if (outside === undefined) return [];
      const problem = `${fieldOf(part, "observation", index)} reached ${outside}, outside its space, which is from ${low} to ${high}.`;
      return [failure(problem, "Clamp the value, or widen the bound: it may be infinite.")];
    });
  });
  return findings.slice(0, 5);
}
