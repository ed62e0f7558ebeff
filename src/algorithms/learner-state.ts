import type { StateDict, Stateful } from "../base/stateful.js";
import type { Learner } from "../learner/learner.js";
import { pack, type Tensor, unpack } from "../network/shape.js";

/** All of a learner but its networks. Vectors are packed as θ is, so a checkpoint does not depend on our padding. */
export function learnerState(learner: Learner): Stateful {
  const { actor, critic, models } = learner;
  const vectors: [name: string, tensors: readonly Tensor[], padded: Float32Array][] = [];
  const plain: Record<string, Float64Array> = {};
  models.networks.forEach(({ optimizer: { moments } }, index) => {
    const [name, { tensors }] = index > 0 && critic ? ["critic", critic] : ["actor", actor];
    if (!moments) return;
    vectors.push([`${name}.means`, tensors, moments.means], [`${name}.squares`, tensors, moments.squares]);
    plain[`${name}.corrections`] = moments.corrections;
  });
  return {
    save() {
      const arrays: StateDict = { update: Float64Array.of(learner.update) };
      for (const [name, tensors, padded] of vectors) arrays[name] = pack(tensors, padded);
      for (const [name, values] of Object.entries(plain)) arrays[name] = values.slice();
      return arrays;
    },
    load(read) {
      [learner.update] = read("update");
      for (const [name, tensors, padded] of vectors) unpack(tensors, read(name), padded);
      for (const [name, values] of Object.entries(plain)) values.set(read(name));
    },
  };
}
