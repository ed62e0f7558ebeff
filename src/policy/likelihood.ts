import type { Actor } from "./actor.js";
import type { PolicyColumns } from "./columns.js";

/** log π of the sample in each of `rows`, which lie in the actor's arena. With memory, each starts from its stored state. */
export function logProbabilitiesOf(actor: Actor, decisions: PolicyColumns, rows: Int32Array): Float64Array {
  const logs = new Float64Array(rows.length);
  for (let first = 0; first < rows.length; first += actor.slots) {
    const block = rows.subarray(first, first + actor.slots);
    actor.evaluate(decisions, block, block.length);
    for (let slot = 0; slot < block.length; slot++)
      logs[first + slot] = actor.logProbability(slot, decisions, block[slot]);
  }
  return logs;
}
