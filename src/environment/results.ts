// Checks an environment's methods and results against the contract.
import { isList, isRecord, mustBe, SpaceError } from "../base/errors.js";
import { closestName } from "../base/spelling.js";
import type { Space } from "../spaces/spaces.js";
import type { Env, EnvDefinition, StepResult } from "./contract.js";

export function checkMethods(env: Env, { players }: EnvDefinition): void {
  if (typeof env?.reset !== "function" || typeof env.step !== "function") {
    throw new SpaceError(mustBe("the result", env, "an object with the methods reset and step"));
  }
  const takesTurns = "currentPlayer" in env && typeof env.currentPlayer === "function";
  if (players && !takesTurns)
    throw new SpaceError("there is no method currentPlayer(), which a game with players needs.");
  if (!players && takesTurns)
    throw new SpaceError("the method currentPlayer() would never be called. Add players: 2 to the definition.");
  if (env.actionMask) return;
  // A misspelt `actionMask` would be ignored, and the policy would silently train on illegal actions.
  const names = [...Object.keys(env), ...Object.getOwnPropertyNames(Object.getPrototypeOf(env) ?? {})];
  const misspelt = names.find(
    (name) =>
      closestName(name, ["actionMask", "getActionMask"]) &&
      name !== "actionMask" &&
      typeof env[name as keyof Env] === "function",
  );
  if (misspelt) throw new SpaceError(`the method "${misspelt}" would never be called. Did you mean "actionMask"?`);
}

/** Checks every field except the observation and the reward, whose forms depend on the definition. */
export function checkStep(result: unknown): StepResult<Space, unknown> {
  const expected = "{ observation, reward, terminated }";
  if (!isRecord(result)) throw new SpaceError(mustBe("the result", result, expected));
  const { terminated, truncated } = result;
  if (typeof terminated !== "boolean") {
    if (!("done" in result)) throw new SpaceError(mustBe("terminated", terminated, "true or false"));
    const remedy = "In place of done, set terminated for a real end, and truncated for a time limit.";
    throw new SpaceError(`${mustBe("the result", result, expected)} ${remedy}`);
  }
  if (truncated !== undefined && typeof truncated !== "boolean") {
    throw new SpaceError(mustBe("truncated", truncated, "true or false"));
  }
  if (result.truncate !== undefined) throw new SpaceError('the field "truncate" is unknown. Did you mean "truncated"?');
  return result as unknown as StepResult<Space, unknown>;
}

/** `seat` is the reward's index, if it came from an array of rewards. */
export function checkReward(reward: unknown, seat?: number): number {
  if (Number.isFinite(reward)) return reward as number;
  const hint = seat === undefined && isList(reward) ? " For one each, add players or agents to the definition." : "";
  throw new SpaceError(mustBe(seat === undefined ? "reward" : `reward[${seat}]`, reward, "a finite number") + hint);
}

export function checkSlots(field: string, value: unknown, seats: number, owner: string): ArrayLike<unknown> {
  if (isList(value) && value.length === seats) return value;
  const length = isList(value) ? ` Its length is ${value.length}.` : "";
  throw new SpaceError(mustBe(field, value, `an array of ${seats}, one for each ${owner}`) + length);
}
