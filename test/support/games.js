// Small games and worlds with known answers.
import { box, defineEnv, discrete } from "policygrad";
import { numbers } from "./envs.js";

/** Plays out a script of [player to move, rewards of that move]. The observation is the move's number. */
export function scripted(moves, { change = (result) => result, ...fields } = {}) {
  return defineEnv({
    name: "scripted",
    players: moves[0][1].length,
    observationSpace: numbers(1),
    actionSpace: discrete(2),
    create() {
      let move = 0;
      return {
        reset() {
          move = 0;
          return [0];
        },
        currentPlayer: () => moves[move][0],
        step: () => change({ reward: moves[move][1], observation: [++move], terminated: move === moves.length }, move),
      };
    },
    ...fields,
  });
}

/** Take 1 to 3 sticks, and win by taking the last. The winning move leaves a multiple of 4. */
export const nim = defineEnv({
  name: "nim",
  players: 2,
  observationSpace: discrete(16),
  actionSpace: discrete(3, { start: 1 }),
  create({ random }) {
    let [sticks, player] = [0, 0];
    return {
      reset() {
        [sticks, player] = [8 + random.int(8), 0];
        return sticks;
      },
      currentPlayer: () => player,
      actionMask: () => [1, 2, 3].map((taken) => taken <= sticks),
      step(taken) {
        sticks -= taken;
        const reward = [0, 1].map((seat) => (sticks > 0 ? 0 : seat === player ? 1 : -1));
        player = 1 - player;
        return { observation: sticks, reward, terminated: sticks === 0 };
      },
    };
  },
});

/** One player sees a colour and says a word. The other hears it, and both are paid if it names the colour. */
export const signal = defineEnv({
  name: "signal",
  players: 2,
  observationSpace: discrete(4),
  actionSpace: discrete(2),
  create({ random }) {
    let [colour, player] = [0, 0];
    return {
      reset() {
        [colour, player] = [random.int(2), 0];
        return colour;
      },
      currentPlayer: () => player,
      step(action) {
        const pay = Number(player === 1 && action === colour);
        return { observation: 2 + action, reward: [pay, pay], terminated: player++ === 1 };
      },
    };
  },
});

/** Characters come and go. Each is shown a sign at birth, and is paid for naming it in the last step of its life. */
export const nursery = defineEnv({
  name: "nursery",
  agents: 3,
  observationSpace: box({ low: -1, high: 9, shape: [2] }),
  actionSpace: discrete(3),
  maxSteps: 30,
  create({ random }) {
    let slots = [];
    const bear = () => (random() < 0.5 ? { sign: random.int(2), age: 0, life: 2 + random.int(4) } : null);
    const observe = () => slots.map((one) => one && [one.age === 0 ? 2 * one.sign - 1 : 0, one.life - one.age]);
    return {
      reset() {
        slots = [bear(), bear(), bear()];
        return observe();
      },
      actionMask: () => slots.map((one) => one && [true, true, one.age === 0]),
      step(actions) {
        if (actions.some((action, seat) => (action === null) !== (slots[seat] === null)))
          throw new Error("A ghost acted");
        const dying = slots.map((one) => one !== null && ++one.age === one.life);
        const reward = slots.map((one, seat) => one && Number(dying[seat] && actions[seat] === one.sign));
        const metrics = dying[0] ? { recalled: reward[0] } : undefined;
        slots = slots.map((one, seat) => (dying[seat] ? null : (one ?? bear())));
        return { observation: observe(), reward, terminated: false, metrics };
      },
    };
  },
});
