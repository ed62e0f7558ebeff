// Feeds one of our parsers with mutants of good inputs. Each must end in a result or in one of our own refusals.
// `test/fuzz.test.js` bundles this, and runs it under a cap. Usage: fuzz.js TARGET FIXTURES COUNT
import { readFileSync, writeSync } from "node:fs";
import { join } from "node:path";
import { PolicygradError } from "../../src/base/errors.js";
import { toJson } from "../../src/base/json.js";
import { RandomStream } from "../../src/base/random.js";
import { ticTacToe } from "../../src/catalog/board-games.js";
import { maze } from "../../src/catalog/maze.js";
import { readChecksummed, writeChecksummed } from "../../src/formats/checksummed-file.js";
import { parseTyped } from "../../src/node/files/typed-file.js";
import { MessageReader } from "../../src/node/gymnasium/messages.js";
import { loadPolicy } from "../../src/policy/policy.js";
import { Layout } from "../../src/spaces/layout.js";
import { unflatten, unflattenCategories } from "../../src/spaces/values.js";
import { planSweep } from "../../src/sweeps/plan.js";
import { defineMdp } from "../../src/tabular/mdp.js";
import { solveOptimal } from "../../src/tabular/optimal.js";
import { readCheckpoint, writeCheckpoint } from "../../src/training/checkpoint.js";
import { resolveOptions } from "../../src/training/resolve-options.js";
import { Trainer } from "../../src/training/trainer.js";
import { captureTrainer, restoreTrainer } from "../../src/training/trainer-state.js";

const [target, root, count] = process.argv.slice(2);
const { random } = new RandomStream(1);
const pick = (items) => items[random.int(items.length)];
const ODD = [
  null,
  true,
  0,
  -1,
  1.5,
  2,
  1e9,
  2 ** 53,
  1e308,
  "",
  "x",
  "__proto__",
  "constructor",
  [],
  [[]],
  [1e9, 1e9],
  {},
  { type: "dict", spaces: {} },
];
const SCRAPS = [
  "\n",
  " ",
  "-",
  ":",
  ",",
  "[",
  "]",
  "{",
  "}",
  "&a ",
  "*a",
  '"',
  "#",
  "0",
  "1e999",
  "\0",
  "S",
  "G",
  "/",
  "😀",
  "<<: ",
];

function mutateList(given, scrap) {
  const items = Array.from(given);
  for (let turn = random.int(3); turn >= 0; turn--) {
    const at = random.int(random() < 0.3 ? 16 : items.length);
    const inserted = pick([[], [scrap()], items.slice(at, at + random.int(40)), items.slice(random.int(at), at)]);
    items.splice(at, pick([0, 1, 1, 1, 8, Infinity]), ...inserted);
  }
  return items;
}
const mutateBytes = (bytes) => Uint8Array.from(mutateList(bytes, () => random.int(256)));
const mutateText = (text) => mutateList(text, () => pick(SCRAPS)).join("");

/** Replaces or drops one value, somewhere in a tree. */
function mutateValue(value) {
  const keys = typeof value === "object" && value ? Object.keys(value) : [];
  if (keys.length === 0 || random() < 0.05) return pick([undefined, ...ODD]);
  const key = pick(keys);
  return Object.assign(Array.isArray(value) ? [...value] : { ...value }, { [key]: mutateValue(value[key]) });
}

/** Mostly with a right checksum, so that what lies behind the checksum is reached. */
function mutateFile(noun, bytes) {
  if (random() < 0.25) return mutateBytes(bytes);
  const { version, spec, tensors } = readChecksummed({ noun, version: Infinity }, bytes);
  if (random() < 0.7)
    return writeChecksummed({ noun, version }, toJson(mutateValue(JSON.parse(spec)) ?? null), tensors);
  const [name, { values }] = pick([...tensors]);
  const changed = values.slice(random.int(2)).fill(pick([NaN, -1, 0.5, 1e30, Infinity]), random.int(values.length));
  if (random() < 0.2) tensors.delete(name);
  else tensors.set(name, { shape: [changed.length], values: changed });
  return writeChecksummed({ noun, version }, spec, tensors);
}

function openRun() {
  const env = ticTacToe();
  const given = { steps: 100, envs: 2, rolloutSteps: 16, hidden: [3], memory: 2, poolSize: 2 };
  return Trainer.open({ env, options: resolveOptions(given, env) });
}

const targets = {
  policy() {
    const bytes = readFileSync(join(root, "test/fixtures/version-1/run/policy.safetensors"));
    return async () => {
      const policy = await loadPolicy(mutateFile("policy", bytes));
      const [seen, chosen] = [policy.spec.observationSpace, policy.spec.actionSpace].map((space) => new Layout(space));
      const mask =
        chosen.categoryCount > 0
          ? unflattenCategories(chosen, new Uint8Array(chosen.categoryCount).fill(1), 0)
          : undefined;
      policy.act(unflatten(seen, new Float64Array(seen.size), 0), { mask });
    };
  },
  async checkpoint() {
    const trained = await openRun();
    await trained.learn(() => {});
    const bytes = writeCheckpoint(await captureTrainer(trained));
    return async () => {
      const checkpoint = readCheckpoint(mutateFile("checkpoint", bytes));
      await restoreTrainer(await openRun(), checkpoint);
    };
  },
  "version-1-checkpoint"() {
    const bytes = readFileSync(join(root, "test/fixtures/version-1/seats/run/checkpoint.safetensors"));
    return () => readCheckpoint(mutateFile("checkpoint", bytes));
  },
  mdp() {
    const text = readFileSync(join(root, "examples/commute.yaml"), "utf8");
    return () =>
      solveOptimal(
        defineMdp(random() < 0.5 ? parseTyped(mutateText(text), "mdp") : mutateValue(parseTyped(text, "mdp"))),
      );
  },
  maze: () => () => solveOptimal(maze({ layout: random() < 0.9 ? mutateText("S..#\n.X..\n#..G\n") : pick(ODD) })),
  sweep() {
    const good = {
      options: { steps: 9 },
      seeds: [1],
      grid: { hidden: [[4], []] },
      random: { gamma: { uniform: [0, 1] }, bias: { choice: [true] } },
    };
    return () => planSweep(mutateValue(good), ticTacToe());
  },
  bridge() {
    const head = Buffer.from('{"metrics":{"0":{"score":1}}}');
    const good = Buffer.concat(
      [Uint32Array.of(head.length, 3), head, Float64Array.of(1, 2, 3)].map(
        (part) => new Uint8Array(part.buffer, part.byteOffset, part.byteLength),
      ),
    );
    return () => {
      const [reader, bytes] = [new MessageReader(), Buffer.from(random() < 0.1 ? good : mutateBytes(good))];
      for (let at = 0, end = 0; at < bytes.length; at = end) {
        end += 1 + random.int(20);
        reader.add(bytes.subarray(at, end));
      }
    };
  },
};

const attempt = await targets[target]();
const tally = { results: 0, refusals: 0, crashes: [] };
for (let turn = 0; turn < Number(count); turn++) {
  try {
    await attempt();
    tally.results++;
  } catch (error) {
    const crash = error.stack.split("\n").slice(0, 2).join(" ");
    if (error instanceof PolicygradError) tally.refusals++;
    else if (!tally.crashes.includes(crash)) tally.crashes.push(crash);
  }
}
writeSync(1, JSON.stringify(tally));
