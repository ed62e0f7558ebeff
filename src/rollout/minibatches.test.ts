import * as fc from "fast-check";
import { expect, test } from "vitest";
import { RandomStream } from "../base/random.js";
import { shuffledMinibatches } from "./minibatches.js";

/** The rows of each minibatch, for sequences of these lengths. */
function minibatchesOf(lengths, size) {
  const times = lengths.flatMap((length) => Array.from({ length }, (_, time) => time));
  const order = Int32Array.from(times.keys());
  const columns = { order, timeIndices: Int32Array.from([...times, 0]), hiddenStates: times.some(Boolean) };
  const minibatches = shuffledMinibatches({ columns, rows: order }, size, new RandomStream(1));
  return minibatches.map(({ first, count }) => [...order.subarray(first, first + count)]);
}

test("F6: minibatches are as equal as can be, and no sample is alone", () => {
  const sizes = (count, size) => minibatchesOf(new Array(count).fill(1), size).map(({ length }) => length);
  expect([sizes(65, 64), sizes(65, 128), sizes(5, 2)]).toEqual([[33, 32], [65], [3, 2]]);
});

test("every sample is in one minibatch, and every sequence stays whole and in order", () => {
  const count = fc.integer({ min: 1, max: 9 });
  fc.assert(
    fc.property(fc.array(count, { minLength: 1, maxLength: 30 }), count, (lengths, size) => {
      const minibatches = minibatchesOf(lengths, size);
      let row = 0;
      for (const length of lengths) {
        const sequence = Array.from({ length }, () => row++);
        expect(minibatches.filter((rows) => `,${rows},`.includes(`,${sequence},`))).toHaveLength(1);
      }
      expect(minibatches.flat()).toHaveLength(row);
    }),
  );
});
