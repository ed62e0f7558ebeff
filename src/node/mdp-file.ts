import { parse } from "node:path";
import { isRecord, UsageError } from "../base/errors.js";
import { type MazeOptions, maze } from "../catalog/maze.js";
import { defineMdp, type Mdp } from "../tabular/mdp.js";
import type { MdpDefinition } from "../tabular/model.js";
import { readUserText } from "./files.js";
import { parseTyped } from "./typed-file.js";

const SIZE_LIMIT = 2 ** 26;

/** A finite MDP from YAML or JSON, or a maze from a text file. Options, such as `gamma`, override the file. */
export function readMdpFile(path: string): (options: object) => Mdp {
  const { name, ext } = parse(path);
  const text = readUserText(path, "MDP file", SIZE_LIMIT);
  if (ext.toLowerCase() === ".txt") return (options: MazeOptions) => ({ ...maze({ layout: text, ...options }), name });
  const given = parseTyped(text, path);
  if (!isRecord(given)) throw new UsageError(`${path} is not an MDP: it must have gamma, start and transitions.`);
  return (options) => defineMdp({ name, ...given, ...options } as MdpDefinition);
}
