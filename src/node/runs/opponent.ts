import { existsSync } from "node:fs";
import { UsageError } from "../../base/errors.js";
import type { PolicyLike, Rule } from "../../evaluation/players.js";
import { isModule } from "../envs/env-source.js";
import { importModule } from "../envs/load-env.js";
import { openSavedPolicy } from "./saved-policy.js";

/** Loads an opponent: `random`, a run folder, a policy file, or a module whose default export is a rule. */
export async function loadOpponent(name: string): Promise<PolicyLike> {
  if (name === "random") return name;
  if (!existsSync(name))
    throw new UsageError(`There is no opponent ${name}. Name a run folder, a policy file, a rule's module, or random.`);
  if (!isModule(name)) return openSavedPolicy(name).policy;
  const rule = (await importModule(name)).default;
  if (typeof rule === "function") return rule as Rule;
  throw new UsageError(
    `${name} has no rule as its default export. Write: export default (observation, { mask, random }) => action.`,
  );
}
