import { join } from "node:path";
import { expect, test } from "vitest";
import { scratch } from "../../../test/support/command.js";
import { readSweepFile } from "../sweeps/file.js";
import { parseTyped } from "./typed-file.js";

test.each([
  ["a.yaml", "a: levels/**/a.txt\nb: 'a // b' # note\nc: 1//2", { a: "levels/**/a.txt", b: "a // b", c: "1//2" }],
  ["a.yaml", "{ a: levels/**/a.txt }", { a: "levels/**/a.txt" }],
  ["a.json", '// note\n{ "a": "x/**/y // z", /* b */ "c": 1, // d\n}', { a: "x/**/y // z", c: "1" }],
  ["pasted.yaml", '{ // note\n "a": 1 }', { a: "1" }],
])("B6: %s keeps its text, and only JSON has slash comments: %j", (path, text, expected) => {
  expect(parseTyped(text, path)).toEqual(expected);
});

test.each([
  ["s.yaml", `env: maze\nenvOptions: { a: "007", b: 'true', c: 1_000, d: true, e: [2.5, "3", null], f: no }`],
  ["s.json", '{"env":"maze","envOptions":{"a":"007","b":"true","c":1e3,"d":true,"e":[2.5,"3",null],"f":"no"}}'],
])("B6: in %s, an environment's option in quotes stays text", (name, text) => {
  const { envOptions } = readSweepFile(join(scratch({ [name]: text }), name));
  expect(envOptions).toEqual({ a: "007", b: "true", c: 1000, d: true, e: [2.5, "3", null], f: "no" });
});

test("C5: a sweep's options for Python keep their floats, tuples and None", () => {
  const text = "env: gym:E-v0\nenvOptions:\n  a: 1.0\n  b: (10, 300)\n  c: None\n  d: 2\n  e: '1.0'";
  const { envOptions } = readSweepFile(join(scratch({ "s.yaml": text }), "s.yaml"));
  expect(envOptions).toEqual({ a: { $float: 1 }, b: { $tuple: [10, 300] }, c: null, d: 2, e: "1.0" });
});
