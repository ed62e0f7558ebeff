// A module of the test environments, for threads to load. Each step tells, as a metric, whether a worker took it.
import { appendFileSync } from "node:fs";
import { isMainThread } from "node:worker_threads";
import { drift, mixed, wrap } from "./envs.js";
import { nim, nursery } from "./games.js";

/** A nursery in which a few empty slots are still paid. */
const pension = wrap(nursery, ({ step }, { random }) => ({
  step(actions) {
    const result = step(actions);
    return { ...result, reward: result.reward.map((reward) => reward ?? Number(random() < 0.0002)) };
  },
}));

/** Each thread draws its own. */
const prize = Math.random();

export default ({ name = "drift", fault, log }) =>
  wrap({ drift: drift({ continuous: true }), mixed, nim, nursery, pension }[name], ({ step }, { index, random }) => {
    if (fault === "create" && !isMainThread) throw new Error("not on a worker");
    if (log) appendFileSync(log, `open ${index}\n`);
    // What a copy draws as it is created, and what it keeps from one episode to the next, must not depend on its thread.
    let [steps, wear] = [0, random()];
    return {
      step(action) {
        if (!isMainThread && ++steps === 50 && fault === "throw") throw new Error("boom");
        while (steps === 50 && fault === "loop");
        const result = step(action);
        if (fault === "prize") result.reward += prize;
        if (fault === "slow" && !isMainThread && steps > 60) {
          appendFileSync(log, "slow\n");
          Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 200);
        }
        wear = (wear + 0.37) % 1;
        const metrics = { worker: Number(!isMainThread), wear };
        return fault === "async" ? Promise.resolve({ ...result, metrics }) : { ...result, metrics };
      },
      close: () => log && appendFileSync(log, `close ${index}\n`),
    };
  });
