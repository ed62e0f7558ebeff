// Times policygrad as the peer scripts time themselves: one update to warm up, then whole updates for some seconds.
// Usage: node bench/ours.js OPTIONS_JSON SECONDS. `env` names a built-in, or "synthetic" with `inputs` and `actions`.
import { box, defineEnv, discrete, train } from "policygrad";
import { cartpole, pendulum } from "policygrad/envs";

/** Costs almost nothing to step, so that the trainer is what is timed. */
function synthetic({ inputs = 4, actions = 2 }) {
  return defineEnv({
    name: "synthetic",
    observationSpace: box({ low: -1, high: 1, shape: [inputs] }),
    actionSpace: discrete(actions),
    maxSteps: 100,
    create({ random }) {
      const observation = Float64Array.from({ length: inputs }, () => random.uniform(-1, 1));
      return {
        reset: () => observation,
        step(action) {
          const reward = observation[action % inputs];
          observation[action % inputs] = random.uniform(-1, 1);
          return { observation, reward, terminated: false };
        },
      };
    },
  });
}

const { env: name, inputs, actions, ...options } = JSON.parse(process.argv[2]);
const env = name === "synthetic" ? synthetic({ inputs, actions }) : { ...{ cartpole, pendulum }[name](), tuned: {} };
const stop = new AbortController();
let [first, last] = [];
const { backend, threads } = await train({
  env,
  steps: 1e12,
  ...options,
  signal: stop.signal,
  onReport(report) {
    first ??= report;
    last = report;
    if (last.seconds - first.seconds >= Number(process.argv[3])) stop.abort();
  },
});
const stepsPerSecond = (last.steps - first.steps) / (last.seconds - first.seconds);
const peakMegabytes = process.resourceUsage().maxRSS / 1024;
console.log(JSON.stringify({ backend, threads, stepsPerSecond, meanReturn: last.meanReturn, peakMegabytes }));
