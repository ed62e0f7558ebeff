import { Layout, type Spaces } from "../spaces/layout.js";
import type { EnvDefinition } from "./contract.js";

/** Loads a Gymnasium environment with its grids and images as boxes. As in `open-vector-env.ts`, the key is `create`. */
export const flatForms = new WeakMap<EnvDefinition["create"], () => Promise<EnvDefinition>>();

/** The form of an environment that a stored policy can play. One that was trained on flat boxes gets those. */
export async function formFor(env: EnvDefinition, spec: Spaces | undefined): Promise<EnvDefinition> {
  const load = flatForms.get(env?.create);
  if (!load || !spec) return env;
  const isFlat = ({ observationSpace }: Spaces): boolean => new Layout(observationSpace).structured.length === 0;
  if (isFlat(env) || !isFlat(spec)) return env;
  const { observationSpace, create } = await load();
  return { ...env, observationSpace, create };
}
