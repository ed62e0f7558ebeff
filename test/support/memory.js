// For programs that a test runs in a process of their own, to see how they use WebAssembly memory.
import { ROOT, run } from "./command.js";

/**
 * The start of each program. `memories` lists the WebAssembly memories that are made, and keeps them from being
 * collected. Setting `mostPages` refuses a shared memory that may grow beyond it, as iOS does.
 */
const PRELUDE = `import { box, check, createAgent, discrete, evaluate, loadPolicy, qLearning, resume, train } from "policygrad";
  import { cartpole } from "policygrad/envs";
  const memories = [];
  let mostPages = Infinity;
  WebAssembly.Memory = new Proxy(WebAssembly.Memory, {
    construct(Memory, [settings]) {
      if (settings.shared && settings.maximum > mostPages) throw new RangeError("Out of memory");
      memories.push(new Memory(settings));
      return memories.at(-1);
    },
  });
  /** Observations of 80 kB. An episode lasts for as many steps as \`length\` says at the time. */
  let length = 1;
  const observation = new Float32Array(10_000);
  const wide = (maxSteps) => ({
    name: "wide", observationSpace: box({ low: 0, high: 1, shape: [10_000] }), actionSpace: discrete(2), maxSteps,
    create(_, steps) {
      return {
        reset: () => ((steps = 0), observation),
        step: () => ({ observation, reward: 1, terminated: ++steps >= length }),
      };
    },
  });
  const CHEAP = { hidden: [], normalizeObservations: false, threads: 1, seed: 1 };
  const messageOf = (promise) => promise.then(() => "no error", (error) => error.message);`;

/** Runs the body of an async function, and gives what it returns. `addressLimit` is for ulimit -v, in kilobytes. */
export async function runProgram(body, { addressLimit, flags = [] } = {}) {
  const program = `${PRELUDE}\nconsole.log(JSON.stringify(await (async () => { ${body} })()));`;
  const node = [process.execPath, ...flags, "--input-type=module", "--eval", program];
  const [name, ...words] = addressLimit ? ["sh", "-c", `ulimit -v ${addressLimit} && exec "$@"`, "sh", ...node] : node;
  const { status, stderr, result } = await run(name, words, { cwd: ROOT });
  if (status !== 0) throw new Error(stderr);
  return result();
}
