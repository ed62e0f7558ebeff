// The critic also stands in for the far future. Here that is an estimator of your own, handed to `train`.
import { evaluate, generalizedAdvantages, train } from "policygrad";
import { cartpole } from "policygrad/envs";

const env = cartpole();
const { policy } = await train({
  env,
  algorithm: "a2c",
  steps: 400_000,
  estimator: (trajectories, { gamma }) =>
    trajectories.map((one) => generalizedAdvantages(one, { gamma, lambda: 0.95 })),
});
console.log("mean return:", (await evaluate({ policy, env })).meanReturn);
