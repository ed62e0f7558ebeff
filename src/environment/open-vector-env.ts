import { UsageError } from "../base/errors.js";
import { COMMON_DEFAULTS } from "../options/table.js";
import type { EnvDefinition } from "./contract.js";
import { LocalVectorEnv } from "./local-vector-env.js";
import type { VectorEnv, VectorEnvSettings } from "./vector-env.js";

type VectorEnvFactory = (definition: EnvDefinition, settings: VectorEnvSettings) => Promise<VectorEnv>;

/** The key is `create`, so that a definition whose `create` is replaced is never run from its original source. */
const factories = new WeakMap<EnvDefinition["create"], VectorEnvFactory>();

/** Returns an equal definition whose copies `factory` opens, for example on other threads or in other processes. */
export function withVectorEnvFactory(definition: EnvDefinition, factory: VectorEnvFactory): EnvDefinition {
  const create: EnvDefinition["create"] = (context) => definition.create(context);
  factories.set(create, factory);
  return { ...definition, create };
}

export type VectorEnvRequest = Pick<VectorEnvSettings, "count" | "seed"> & Partial<VectorEnvSettings>;

export function openVectorEnv(definition: EnvDefinition, given: VectorEnvRequest): Promise<VectorEnv> {
  const {
    count,
    firstIndex = 0,
    firstCopy = 0,
    seed,
    actionRepeat = definition.actionRepeat ?? COMMON_DEFAULTS.actionRepeat,
    workers = COMMON_DEFAULTS.workers,
    stepTimeout = COMMON_DEFAULTS.stepTimeout,
  } = given;
  if (definition.players && actionRepeat > 1)
    throw new UsageError(
      "Option actionRepeat cannot hold a move in a turn-based game, as the next is another player's.",
    );
  const settings = { count, firstIndex, firstCopy, seed, actionRepeat, workers: Math.min(workers, count), stepTimeout };
  const factory = factories.get(definition.create);
  if (factory) return factory(definition, settings);
  if (workers === 0) return LocalVectorEnv.open(definition, settings);
  throw new UsageError(
    'Option workers needs Node, and the environment\'s module for each worker to load: pass env: new URL("./my-env.js", import.meta.url).',
  );
}
