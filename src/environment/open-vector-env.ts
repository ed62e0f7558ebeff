import { UsageError } from "../base/errors.js";
import type { EnvDefinition } from "./contract.js";
import { LocalVectorEnv } from "./local-vector-env.js";
import { VECTOR_ENV_DEFAULTS, type VectorEnv, type VectorEnvSettings } from "./vector-env.js";

type Host = (definition: EnvDefinition, settings: VectorEnvSettings) => Promise<VectorEnv>;

/** Keyed by `create`, so that a definition whose behaviour has been replaced is never run from its old source. */
const hosts = new WeakMap<EnvDefinition["create"], Host>();

/** The same definition, whose copies `host` will open: it knows how to make them on other threads or in other processes. */
export function withHost(definition: EnvDefinition, host: Host): EnvDefinition {
  const create: EnvDefinition["create"] = (context) => definition.create(context);
  hosts.set(create, host);
  return { ...definition, create };
}

export function openVectorEnv(
  definition: EnvDefinition,
  given: Pick<VectorEnvSettings, "count" | "seed"> & Partial<VectorEnvSettings>,
): Promise<VectorEnv> {
  const {
    count,
    firstIndex = 0,
    seed,
    actionRepeat = definition.actionRepeat ?? VECTOR_ENV_DEFAULTS.actionRepeat,
    workers = VECTOR_ENV_DEFAULTS.workers,
    stepTimeout = VECTOR_ENV_DEFAULTS.stepTimeout,
  } = given;
  if (definition.players && actionRepeat > 1)
    throw new UsageError(
      "Option actionRepeat cannot hold a move in a turn-based game, as the next is another player's.",
    );
  const settings = { count, firstIndex, seed, actionRepeat, workers: Math.min(workers, count), stepTimeout };
  const host = hosts.get(definition.create);
  if (host) return host(definition, settings);
  if (workers === 0) return LocalVectorEnv.open(definition, settings);
  throw new UsageError(
    'Option workers needs Node, and the environment\'s module for each worker to load: pass env: new URL("./my-env.js", import.meta.url).',
  );
}
