// An environment for sweeps and queues. Each step waits for `wait` milliseconds.
import { appendFileSync, existsSync, unlinkSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { box, defineEnv, discrete } from "policygrad";

/** Whoever deletes the file `trap` is killed in mid-episode, and leaves the file `victim`. Only one unlink can succeed. */
function springTrap() {
  try {
    unlinkSync("trap");
  } catch {
    return;
  }
  appendFileSync("victim", "");
  process.kill(process.pid, "SIGKILL");
}

export default ({ wait = 0, fails = false }) =>
  defineEnv({
    name: "slow",
    observationSpace: box({ low: -9, high: 9, shape: [2] }),
    actionSpace: discrete(3),
    maxSteps: 10,
    create({ random }) {
      let [position, target] = [0, 0];
      return {
        reset() {
          [position, target] = [0, random.uniform(-4, 4)];
          return [position, target];
        },
        step(action) {
          if (fails) throw new Error("boom");
          if (position === 1 && existsSync("trap")) springTrap();
          position += 0.5 * (action - 1);
          const miss = Math.abs(position - target);
          const result = {
            observation: [position, target],
            reward: -miss,
            terminated: miss < 0.25,
            metrics: { far: Number(miss > 1) },
          };
          return wait ? setTimeout(wait, result) : result;
        },
      };
    },
  });
