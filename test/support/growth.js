// Prints how much memory each of two long jobs kept, after a warm-up and a collection. It needs --expose-gc.
import { box, discrete, train } from "policygrad";

const metrics = Object.fromEntries(Array.from({ length: 100 }, (_, index) => [`field ${index}`, index]));
const step = () => ({ observation: [1], reward: 1, terminated: false, metrics });
const spaces = { observationSpace: box({ low: [0], high: [1] }), actionSpace: discrete(2) };
const env = { name: "chatty", ...spaces, maxSteps: 10, create: () => ({ reset: () => [0], step }) };

function inUse() {
  globalThis.gc();
  const { heapUsed, external } = process.memoryUsage();
  return heapUsed + external;
}

const marks = [];
const onReport = ({ update }) => [500, 1500].includes(update) && marks.push(inUse());
const { policy } = await train({ env, envs: 2, rolloutSteps: 20, hidden: [4], memory: 4, steps: 60_000, onReport });
for (let round = 0; round < 2; round++) {
  for (let call = 0; call < 100_000; call++) policy.act([0]);
  marks.push(inUse());
}
console.log(JSON.stringify({ updates: marks[1] - marks[0], predictions: marks[3] - marks[2] }));
