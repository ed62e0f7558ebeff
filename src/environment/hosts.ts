import { UsageError } from "../base/errors.js";
import type { EnvDefinition } from "./contract.js";
import { COPIES_DEFAULTS, type Copies, type CopiesSettings } from "./copies.js";
import { LocalCopies } from "./local-copies.js";

type Host = (definition: EnvDefinition, settings: CopiesSettings) => Promise<Copies>;

/** Keyed by `create`, so that a definition whose behaviour has been replaced is never run from its old source. */
const hosts = new WeakMap<EnvDefinition["create"], Host>();

/** The same definition, whose copies `host` will open: it knows how to make them on other threads or in other processes. */
export function withHost(definition: EnvDefinition, host: Host): EnvDefinition {
  const create: EnvDefinition["create"] = (context) => definition.create(context);
  hosts.set(create, host);
  return { ...definition, create };
}

export function openCopies(
  definition: EnvDefinition,
  given: Pick<CopiesSettings, "count" | "seed"> & Partial<CopiesSettings>,
): Promise<Copies> {
  const {
    count,
    firstIndex = 0,
    seed,
    actionRepeat = definition.actionRepeat ?? COPIES_DEFAULTS.actionRepeat,
    workers = COPIES_DEFAULTS.workers,
    stepTimeout = COPIES_DEFAULTS.stepTimeout,
  } = given;
  if (definition.players && actionRepeat > 1)
    throw new UsageError(
      "Option actionRepeat cannot hold a move in a turn-based game, as the next is another player's.",
    );
  const settings = { count, firstIndex, seed, actionRepeat, workers: Math.min(workers, count), stepTimeout };
  const host = hosts.get(definition.create);
  if (host) return host(definition, settings);
  if (workers === 0) return LocalCopies.open(definition, settings);
  throw new UsageError(
    'Option workers needs Node, and the environment\'s module for each worker to load: pass env: new URL("./my-env.js", import.meta.url).',
  );
}
