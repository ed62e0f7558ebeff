import type { StateDict, Stateful } from "../base/stateful.js";
import type { Network } from "../network/network.js";
import { pack, unpack } from "../network/parameters.js";
import type { Model, NetworkName } from "./model.js";

type Optimized = { updateNumber: number; readonly model: Model } & Record<
  NetworkName,
  { network: Network } | undefined
>;

/** The number of updates and Adam's state, for a checkpoint. Vectors are packed, so the file does not depend on our padding. */
export function optimizerState(learner: Optimized): Stateful {
  const networks = (["actor", "critic"] as const).flatMap((name) => {
    const [adam, parameters] = [learner.model[name]?.adam, learner[name]?.network.parameters];
    return adam && parameters ? { name, adam, parameters } : [];
  });
  return {
    save() {
      const state: StateDict = { update: Float64Array.of(learner.updateNumber) };
      for (const { name, adam, parameters } of networks) {
        state[`${name}.means`] = pack(parameters, adam.means);
        state[`${name}.squares`] = pack(parameters, adam.squares);
        state[`${name}.corrections`] = adam.corrections.slice();
      }
      return state;
    },
    load(read) {
      [learner.updateNumber] = read("update");
      for (const { name, adam, parameters } of networks) {
        unpack(parameters, read(`${name}.means`), adam.means);
        unpack(parameters, read(`${name}.squares`), adam.squares);
        adam.corrections.set(read(`${name}.corrections`));
      }
    },
  };
}
