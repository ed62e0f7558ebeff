// The defaults, on tasks that can mislead a trainer. `bench/defaults.js` scores them all, with each algorithm.
import { box, check, defineEnv, discrete, evaluate, train } from "policygrad";
import { cartpole } from "policygrad/envs";
import { describe, expect, test } from "vitest";
import { numbers } from "./support/envs.js";
import { crowd, hardTasks, parity, shift } from "./support/hard-tasks.js";
import { scoresOf } from "./support/tasks.js";

const SEEDS = [1, 2, 3];
const ALGORITHMS = ["ppo", "a2c", "reinforce"];
const named = (name) => hardTasks.find(({ env }) => env.name === name);

async function worstScore(name, options) {
  return Math.min(...(await scoresOf(named(name), SEEDS, { threads: 1, ...options })));
}

test.each([
  ["A1", "out-of-range", 60_000],
  ["A1", "no-echo", 60_000],
  ["A1", "first-reading", 60_000],
  ["A1", "one-reading", 220_000],
  ["A1", "blackout", 100_000],
  ["A1", "rare-flag", 300_000],
  ["A1", "one-reward", 300_000],
  ["A2", "pitfall", 300_000],
  ["A4", "short-shift", 60_000],
  ["A6", "exit", 50_000],
  ["A6", "late-exit", 300_000],
  ["A6", "team-pay", 100_000],
  ["A7", "tune-larger", 100_000],
  ["A7", "tune-smaller", 100_000],
  ["A7", "tune-moved", 100_000],
  ["A7", "tune-walk", 100_000],
  ["A7", "shrinks", 150_000],
])("%s: %s is learned", async (_, name, steps) => {
  expect(await worstScore(name, { steps })).toBeGreaterThan(0.97);
});

describe.each(ALGORITHMS)("%s", (algorithm) => {
  test.each([
    [1, -1e4, 0],
    [-1, 1e4, 1],
    [1, -300, 1],
  ])("A2: a bet that pays %d, but %d once in 1,000, is judged by its mean", async (usual, rare, better) => {
    let informed = 0;
    for (let seed = 1; informed < 2; seed++) {
      let seen = false;
      const pay = (random) => {
        const lucky = random() < 1e-3;
        seen ||= lucky;
        return lucky ? rare : usual;
      };
      const env = defineEnv({
        name: "bet",
        observationSpace: discrete(1),
        actionSpace: discrete(2),
        create: ({ random }) => ({
          reset: () => 0,
          step: (action) => ({ observation: 0, reward: action && pay(random), terminated: true }),
        }),
      });
      // A run that has given up on the bet before it ever paid cannot know better.
      const stop = new AbortController();
      const onReport = ({ steps }) => steps > 50_000 && !seen && stop.abort();
      const { policy } = await train({
        env,
        algorithm,
        seed,
        steps: 300_000,
        threads: 1,
        onReport,
        signal: stop.signal,
      });
      if (!seen) continue;
      informed++;
      expect(policy.probabilities(0)[better]).toBeGreaterThan(0.8);
    }
  });

  test("A5: a game that is scored at its move limit is learned", async () => {
    // Each player bids 1 to 4, the second in reverse, or resigns with 0. The higher bid wins.
    const env = defineEnv({
      name: "bid",
      players: 2,
      maxSteps: 2,
      observationSpace: discrete(2),
      actionSpace: discrete(5),
      create() {
        let bids;
        return {
          reset() {
            bids = [];
            return 0;
          },
          currentPlayer: () => bids.length % 2,
          step(action) {
            const second = bids.length === 1;
            bids.push(second ? 5 - action : action);
            const lead = action === 0 ? (second ? 1 : -1) : second ? Math.sign(bids[0] - bids[1]) : 0;
            return { observation: bids.length % 2, reward: [lead, -lead], terminated: action === 0 };
          },
        };
      },
    });
    for (const seed of SEEDS) {
      const { policy } = await train({ env, algorithm, seed, steps: 100_000, threads: 1 });
      const { lossRate } = await evaluate({ env, policy, opponent: (seat) => (seat ? 1 : 4), greedy: true });
      expect(lossRate).toBe(0);
    }
  });

  test("A8: the batch and the budget fit a crowd of 500", async () => {
    const [score] = await scoresOf(named("crowd"), [1], { algorithm, hidden: [16], threads: 1 });
    expect(score).toBeGreaterThan(0.9);
  });
});

test("A3: a solved XOR stays solved", async () => {
  for (let seed = 1; seed <= 8; seed++) {
    const rewards = [];
    await train({
      env: parity("xor", 2).env,
      seed,
      threads: 1,
      onReport: ({ meanReward }) => rewards.push(meanReward),
    });
    const solvedAt = rewards.findIndex((reward) => reward >= 0.99);
    expect(solvedAt).toBeGreaterThan(0);
    expect(Math.min(...rewards.slice(solvedAt))).toBeGreaterThan(0.9);
  }
});

test("A4: a time limit does not make cashing out look better than wages that would go on", async () => {
  const { env } = shift("wages", 2, 1, 5, false);
  for (const seed of SEEDS) {
    const { policy } = await train({ env, seed, steps: 100_000, threads: 1 });
    expect(policy.probabilities([0])[0]).toBeGreaterThan(0.9);
  }
});

test("A8: thousands of copies or characters still get many updates, and learn", async () => {
  for (const [task, options] of [
    [crowd("crowd", 4096), {}],
    [named("many-copies"), { env: cartpole(), envs: 4096 }],
  ]) {
    let updates = 0;
    const onReport = () => updates++;
    const [score] = await scoresOf({ ...task, prepare: () => options }, [1], { hidden: [16], onReport });
    expect([updates >= 48, score > 0.9]).toEqual([true, true]);
  }
});

test("A8: empty slots do not count toward a batch, and a given budget is shared out over enough updates", async () => {
  const optionsOf = async (env, more) => (await train({ env, signal: AbortSignal.abort(), ...more })).options;
  const sizes = ({ envs, rolloutSteps, steps }) => [envs, rolloutSteps, steps];
  expect(sizes((await train({ env: crowd("few", 1000, 2).env, steps: 1 })).options)).toEqual([8, 128, 1]);
  expect(sizes(await optionsOf(cartpole(), { envs: 1024, steps: 48 * 4096 }))).toEqual([1024, 4, 48 * 4096]);
});

describe("A9: wide bounds", () => {
  /** The best action is `unit` times the observed number. */
  const aim = (bound, unit, loss) =>
    defineEnv({
      name: "aim",
      observationSpace: numbers(1),
      actionSpace: box({ low: [-bound], high: [bound] }),
      create({ random }) {
        let x;
        return {
          reset() {
            x = random.uniform(-1, 1);
            return [x];
          },
          step: ([action]) => ({ observation: [x], reward: 1 - loss(action / unit - x), terminated: true }),
        };
      },
    });
  const capped = (miss) => Math.min(2, Math.abs(miss));
  const score = async (env, options) =>
    (await evaluate({ env, policy: (await train({ env, steps: 40_000, ...options })).policy })).meanReturn;

  test.each([
    [1e10, 1, capped],
    [1e4, 1, capped],
    [999_999, 50, (miss) => miss * miss],
    [1e20, 1, Math.abs],
  ])("of ±%d, for actions near %d, are refused by name", async (bound, unit, loss) => {
    const env = aim(bound, unit, loss);
    await expect(train({ env })).rejects.toThrow(/The bounds of action\[0\], -\S+ to \S+, are far wider/);
    expect((await check({ env })).findings[0]).toMatchObject({ severity: "error", problem: /far wider/ });
  });

  test("are learned where they are real, or where scaleActions says what they mean", async () => {
    expect(await score(aim(1e10, 1e10, capped))).toBeGreaterThan(0.8);
    expect(await score(aim(1e10, 1, capped), { scaleActions: false })).toBeGreaterThan(0.8);
  });
});

test("A10: the walk along the cliff takes its 13 steps, with no time limit", async () => {
  const { env } = named("cliff-walk");
  for (const seed of SEEDS) {
    const { policy } = await train({ env, seed, threads: 1 });
    expect((await evaluate({ env, policy, greedy: true, episodes: 1 })).meanReturn).toBe(-13);
  }
});
