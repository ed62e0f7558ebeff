// An existing game as an environment. Run `policygrad train examples/game/env.ts`.
import { Runner } from "@game/runner";
import { box, defineEnv, discrete } from "policygrad";

/** The shipped game calls this too, so that the policy sees there what it saw here. */
export const observe = (game: Runner): number[] => [game.height, game.climb, game.rock];

export default defineEnv({
  name: "runner",
  observationSpace: box({ low: -Infinity, high: Infinity, shape: [3] }),
  actionSpace: discrete(2),
  maxSteps: 1000,
  actionRepeat: 4,
  // Options that suit this game can live with it.
  tuned: { ppo: { hidden: [32, 32] } },
  create({ random }) {
    let game = new Runner(random);
    return {
      reset() {
        game = new Runner(random);
        return observe(game);
      },
      step(action) {
        game.update(action === 1);
        // Jumping all the time nearly works, and is a trap. Paying only for running keeps the policy out of it.
        return { observation: observe(game), reward: Number(game.height === 0), terminated: game.over };
      },
    };
  },
});
