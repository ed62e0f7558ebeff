// Tasks on which a trainer can end with a wrong policy and a confident report. They are scored as those of tasks.js.
import { box, defineEnv, discrete, train } from "policygrad";
import { cartpole } from "policygrad/envs";
import { numbers, wrap } from "./envs.js";
import { clamp, task, tasks } from "./tasks.js";

const plain = (name) => tasks.find(({ env }) => env.name === name);

/** One step, which pays 1 for naming the side of `cut` that the observed number is on. */
export function side(name, draw, cut = 0) {
  return task({
    name,
    observationSpace: numbers(1),
    actionSpace: discrete(2),
    start: (random) => [draw(random)],
    step: ([x], action) => [Number(action === Number(x > cut)), true],
    observe: (state) => state,
    rule: ([x]) => Number(x > cut),
  });
}

/** The same task, but in training `change(result, steps, random)` alters each result. `steps` counts over all copies. */
function disturbed(name, { env, rule }, change) {
  const prepare = () => {
    let steps = 0;
    const altered = wrap(env, ({ reset, step }, { random }) => ({
      reset: () => change({ observation: reset() }, steps, random).observation,
      step: (action) => change(step(action), ++steps, random),
    }));
    return { env: altered };
  };
  return { env: { ...env, name }, rule, prepare };
}

/** A run that is trained on `before` for its first 50,000 steps, and on the task itself after that. */
function changing(before, after) {
  const prepare = () => {
    let steps = 0;
    const create = (context) => {
      const [early, late] = [before.env.create(context), after.env.create(context)];
      let current;
      return {
        reset() {
          current = steps < 50_000 ? early : late;
          return current.reset();
        },
        step(action) {
          steps++;
          return current.step(action);
        },
      };
    };
    return { env: { ...after.env, create } };
  };
  return { ...after, prepare };
}

/** A run that starts from a policy that was trained on `before`. */
function fineTuned(before, after) {
  const prepare = async (options) => ({
    startFrom: (await train({ ...options, env: before.env, steps: 50_000 })).policy,
  });
  return { ...after, prepare };
}

const level = (name, low, high, share = 0.5) =>
  side(name, (random) => random.uniform(low, high), low + share * (high - low));

/** Walk to a target on a line of this length, in steps of a tenth of it. */
const walk = (name, length, pay = 1) =>
  task({
    name,
    observationSpace: numbers(2),
    actionSpace: discrete(3),
    maxSteps: 30,
    start: (random) => ({ at: random.int(11), target: random.int(11) }),
    step(state, action) {
      state.at = clamp(state.at + action - 1, 0, 10);
      return state.at === state.target ? [pay, true] : [-0.05 * pay];
    },
    observe: ({ at, target }) => [(at * length) / 10, (target * length) / 10],
    rule: ([at, target]) => 1 + Math.sign(target - at),
  });

/**
 * Action 0 pays 0. Action 1 pays `usual`, or `rare` with this chance, `delay` steps later. It is scored where action 1
 * pays its mean, which takes the noise out of the score.
 */
export function bet(name, usual, rare, chance, delay = 0) {
  const mean = usual * (1 - chance) + rare * chance;
  const paying = (pay) =>
    task({
      name,
      observationSpace: discrete(1 + 2 * delay),
      actionSpace: discrete(2),
      start: () => ({ time: 0, taken: 0 }),
      step(state, action, random) {
        if (state.time === 0) state.taken = action;
        if (state.time === delay) return [state.taken && pay(random), true];
        state.time++;
        return [0];
      },
      observe: ({ time, taken }) => time && 2 * time - taken,
      rule: () => Number(mean > 0),
    });
  return {
    ...paying(() => mean),
    prepare: () => ({ env: paying((random) => (random() < chance ? rare : usual)).env }),
  };
}

/** The same task with one more action, which ends the episode at a huge cost. It is scored against play that avoids it. */
function pitfall(name, { env, rule }, cost) {
  const { n } = env.actionSpace;
  const withPit = (fall) => ({
    ...wrap(env, ({ step }, { random }) => ({
      step: (action) => (action < n ? step(action) : { ...step(random.int(n)), ...fall }),
    })),
    name,
    actionSpace: discrete(n + 1),
  });
  return { env: withPit({}), rule, prepare: () => ({ env: withPit({ reward: cost, terminated: true }) }) };
}

/** Name the parity of some bits. */
export function parity(name, bits) {
  const answer = (state) => state.reduce((sum, bit) => sum ^ bit);
  return task({
    name,
    observationSpace: box({ low: 0, high: 1, shape: [bits] }),
    actionSpace: discrete(2),
    start: (random) => Array.from({ length: bits }, () => random.int(2)),
    step: (state, action) => [Number(action === answer(state)), true],
    observe: (state) => state,
    rule: answer,
  });
}

/** Each step pays `wage` until the time limit, and action 1 ends the episode for `payout`. The rule plays on. */
export function shift(name, maxSteps, wage, payout, clock = true) {
  return task({
    name,
    observationSpace: numbers(1),
    actionSpace: discrete(2),
    maxSteps,
    start: () => ({ time: 0 }),
    step(state, quit) {
      state.time++;
      return quit ? [payout, true] : [wage];
    },
    observe: ({ time }) => [clock ? time : 0],
    rule: () => 0,
  });
}

/** Gymnasium's CliffWalking: twelve cells along a cliff that costs 100, and no time limit. */
export const cliffWalk = {
  ...task({
    name: "cliff-walk",
    observationSpace: discrete(48),
    actionSpace: discrete(4),
    start: () => ({ x: 0, y: 0 }),
    step(state, action) {
      state.x = clamp(state.x + [1, -1, 0, 0][action], 0, 11);
      state.y = clamp(state.y + [0, 0, 1, -1][action], 0, 3);
      if (state.y > 0 || state.x === 0) return [-1];
      if (state.x === 11) return [-1, true];
      state.x = 0;
      return [-100];
    },
    observe: ({ x, y }) => 12 * y + x,
    rule: (cell) => (cell === 0 ? 2 : cell % 12 < 11 ? 0 : 3),
  }),
};

/**
 * At its first step each of two characters may leave for good. A third stays. After `length` steps, one that left is
 * paid 10 and one that stayed 1.
 */
export function exit(name, length) {
  const env = defineEnv({
    name,
    agents: 3,
    competitive: false,
    observationSpace: discrete(3),
    actionSpace: discrete(2),
    create() {
      let [time, left] = [0, []];
      return {
        reset() {
          time = 0;
          return [0, 0, 2];
        },
        step(actions) {
          if (time++ === 0) left = actions.slice(0, 2);
          const terminated = time === length;
          return {
            observation: [...left.map((gone) => (gone ? null : 1)), 2],
            reward: [...left.map((gone) => (terminated ? (gone ? 10 : 1) : 0)), 0],
            terminated,
          };
        },
      };
    },
  });
  return { env, rule: () => 1, episodes: 200 };
}

/** The team earns 1 a step, which is paid into every slot. Staying earns a tenth more, so leaving is a mistake. */
const teamPay = {
  env: defineEnv({
    name: "team-pay",
    agents: 2,
    observationSpace: discrete(1),
    actionSpace: discrete(8),
    maxSteps: 300,
    create() {
      let alive;
      return {
        reset() {
          alive = [true, true];
          return [0, 0];
        },
        step(actions) {
          alive = alive.map((lives, seat) => lives && actions[seat] !== 0);
          const observation = alive.map((lives) => (lives ? 0 : null));
          return { observation, reward: alive.map((lives) => (lives ? 1.5 : 1)), terminated: false };
        },
      };
    },
  }),
  rule: () => 1,
};

/** Each of `agents` characters is paid for naming the sign of its own number. Only the last `filled` slots are used. */
export function crowd(name, agents, filled = agents) {
  const env = defineEnv({
    name,
    agents,
    maxSteps: 20,
    observationSpace: numbers(1),
    actionSpace: discrete(2),
    create({ random }) {
      let seen;
      const observe = () => {
        seen = Array.from({ length: agents }, (_, seat) => (seat < agents - filled ? null : [random.normal()]));
        return seen;
      };
      return {
        reset: observe,
        step(actions) {
          const reward = seen.map((own, seat) => own && Number(actions[seat] === Number(own[0] > 0)));
          return { observation: observe(), reward, terminated: false };
        },
      };
    },
  });
  return { env, rule: ([x]) => Number(x > 0), episodes: Math.ceil(200 / filled) };
}

/** A flag is set once in 10,000 steps, and then the usual answer is wrong. It is scored where half the flags are set. */
function rareFlag() {
  const flagged = (chance) =>
    task({
      name: "rare-flag",
      observationSpace: numbers(2),
      actionSpace: discrete(2),
      start: (random) => [random.uniform(-1, 1), Number(random() < chance)],
      step: ([, flag], action) => [Number(action === flag), true],
      observe: (state) => state,
      rule: ([, flag]) => flag,
    });
  return { ...flagged(0.5), prepare: () => ({ env: flagged(1e-4).env }) };
}

const sign = side("sign", (random) => random.uniform(-1, 1));
const reading = (result, index, value) => ({ ...result, observation: result.observation.with(index, value) });

export const hardTasks = [
  // Statistics that one value can ruin.
  side("out-of-range", (random) => (random() < 1e-3 ? 99_999 : random.uniform(-1, 1))),
  side("no-echo", (random) => (random() < 0.3 ? 1e9 : random.uniform(-1, 1))),
  side("heavy-tails", (random) => random.normal() / random.normal() ** 2),
  disturbed("one-reading", sign, (result, steps) => (steps === 200_000 ? reading(result, 0, 1e9) : result)),
  disturbed("first-reading", sign, (result, steps) => (steps < 20 ? reading(result, 0, -1e30) : result)),
  disturbed("blackout", sign, (result, steps, random) =>
    steps > 20_000 && steps < 25_000 ? reading(result, 0, 1e6 * random()) : result,
  ),
  disturbed("bad-sensor", plain("cartpole"), (result, _, random) =>
    random() < 0.01 ? reading(result, 2, 1e4 * random.normal()) : result,
  ),
  disturbed("one-reward", plain("hurdles"), (result, steps) =>
    steps === 10_000 ? { ...result, reward: 1e9 } : result,
  ),
  rareFlag(),

  // Statistics that must follow the task.
  changing(level("before", 0, 1), level("grows", 0, 1000)),
  changing(level("before", 0, 1000), level("shrinks", 0, 1)),
  changing(walk("before", 10, 1000), walk("pay-cut", 10)),
  fineTuned(level("before", 0, 10), level("tune-larger", 0, 1000)),
  fineTuned(level("before", 0, 1000), level("tune-smaller", 0, 10, 0.3)),
  fineTuned(level("before", 0, 10), level("tune-moved", 5000, 5010, 0.7)),
  fineTuned(walk("before", 10), walk("tune-walk", 1000, 1e-3)),

  // Scaling and clipping that change which action is best.
  bet("ruin", 1, -1e4, 1e-3),
  bet("jackpot", -1, 1e4, 1e-3),
  bet("close-ruin", 1, -3000, 1e-3),
  bet("close-jackpot", -1, 3000, 1e-3),
  bet("fair-risk", 1, -300, 1e-3),
  bet("lottery", -1, 300, 1e-3),
  bet("late-ruin", 1, -1000, 5e-3, 3),
  parity("xor", 2),
  parity("parity", 4),
  pitfall("pitfall", sign, -1e4),
  pitfall("walk-pitfall", walk("walk", 10), -1000),
  shift("short-shift", 4, -1, -8),
  shift("mid-shift", 6, -1, -30),
  shift("long-shift", 20, -1, -40, false),
  cliffWalk,

  // Rewards that are paid after a character has left.
  exit("exit", 2),
  exit("late-exit", 150),
  teamPay,

  // Batches and budgets that must follow the size of the task.
  crowd("crowd", 500),
  crowd("empty-slots", 200, 3),
  { ...plain("cartpole"), env: { ...cartpole(), tuned: {}, name: "many-copies" }, prepare: () => ({ envs: 1024 }) },
];
