// The outside world's readers of our files, which are in Python.
import { join } from "node:path";
import { expect } from "vitest";
import { layOut } from "../../src/spaces/layout.js";
import { fieldOf } from "../../src/spaces/values.js";
import { ROOT, run } from "./command.js";

export const python = process.env.POLICYGRAD_PYTHON;

export async function outsideReader(kind, path) {
  const outcome = await run(python, [join(ROOT, "test/support/python/read.py"), kind, path]);
  expect(outcome).toMatchObject({ status: 0 });
  return outcome.result();
}

/** Values by the names that ONNX knows them by, with the batch first. */
export function columns(name, values) {
  if (typeof values[0] === "number" || Array.isArray(values[0])) return { [name]: values };
  return Object.assign(
    ...Object.keys(values[0]).map((key) =>
      columns(
        `${name}.${key}`,
        values.map((value) => value[key]),
      ),
    ),
  );
}

/** A policy's inputs for the first step of some episodes: a list and its pointer's mask are padded, and earlier frames are black. */
export function onnxInputs({ spec }, observations, masks) {
  const inputs = { ...columns("observation", observations), ...(masks && columns("mask", masks)) };
  const { observation, action } = layOut(spec);
  const change = (name, pad) => Object.assign(inputs, inputs[name] && { [name]: inputs[name].map(pad) });
  const padded = (length, filler) => (list) => Array.from({ length }, (_, index) => list[index] ?? filler);
  for (const part of observation.structured) {
    const [name, { type, max, features }] = [fieldOf(part, "observation"), part.space];
    if (type === "image") change(name, (frame) => [...new Uint8Array((spec.frames - 1) * part.size), ...frame]);
    if (type !== "entities") continue;
    inputs[`${name}.length`] = inputs[name].map((list) => list.length);
    // What the padding holds must not matter.
    change(name, padded(max, new Array(features).fill(7)));
  }
  for (const part of action.parts)
    if (part.target?.space.type === "entities") change(fieldOf(part, "mask"), padded(part.categoryCount - 1, true));
  return inputs;
}
