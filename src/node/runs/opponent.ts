import { existsSync } from "node:fs";
import { UsageError } from "../../base/errors.js";
import type { Contender, Rule } from "../../training/players.js";
import { isModule } from "../env-source.js";
import { importModule } from "../load-env.js";
import { openSavedPolicy } from "./saved-policy.js";

/** `random`, a run folder, a policy file, or a module whose default export is a rule. */
export async function loadOpponent(name: string): Promise<Contender> {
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
