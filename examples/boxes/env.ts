import { box, defineEnv, discrete } from "policygrad";
import { Game, LINES } from "./rules.js";

export default defineEnv({
  name: "boxes",
  players: 2,
  observationSpace: box({ low: -4, high: 4, shape: [LINES + 1] }),
  actionSpace: discrete(LINES),
  create() {
    let game = new Game();
    return {
      reset() {
        game = new Game();
        return game.observe();
      },
      currentPlayer: () => game.player,
      actionMask: () => game.legal(),
      step(line) {
        game.draw(line);
        const result = game.over ? Math.sign(game.lead(0)) : 0;
        return { observation: game.observe(), reward: [result, -result], terminated: game.over };
      },
    };
  },
});
