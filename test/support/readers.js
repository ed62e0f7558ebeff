// The outside world's readers of our files, which are in Python.
import { join } from "node:path";
import { expect } from "vitest";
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
