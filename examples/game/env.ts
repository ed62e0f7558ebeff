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
  tuned: { ppo: { activation: "relu", lambda: 0.8, steps: 600_000 } },
  create({ random }) {
    let game = new Runner(random);
    return {
      reset() {
        game = new Runner(random);
        return observe(game);
      },
      step(action) {
        game.update(action === 1);
        return { observation: observe(game), reward: 1, terminated: game.over };
      },
    };
  },
});
