import { parse } from "node:path";
import { isRecord, UsageError } from "../../base/errors.js";
import { maze } from "../../catalog/maze.js";
import { defineMdp, type Mdp } from "../../tabular/mdp.js";
import type { MdpDefinition } from "../../tabular/model.js";
import { readUserText } from "../files/read.js";
import { parseTyped } from "../files/typed-file.js";

const SIZE_LIMIT = 2 ** 26;

/** A finite MDP from YAML or JSON, or a maze from a text file. Options, such as `gamma`, override the file. */
export function readMdpFile(path: string): (options: object) => Mdp {
  const fields = readMdpDescription(path);
  if (isMazeFile(path)) return (options) => ({ ...maze({ ...fields, ...options }), name: parse(path).name });
  return (options) => defineMdp({ ...fields, ...options } as MdpDefinition);
}

export function isMazeFile(path: string): boolean {
  return /\.txt$/i.test(path);
}

/** Reads the file as the argument for `maze` or `defineMdp`. */
export function readMdpDescription(path: string): object {
  const text = readUserText(path, "MDP file", SIZE_LIMIT);
  if (isMazeFile(path)) return { layout: text };
  const given = parseTyped(text, path);
  if (!isRecord(given)) throw new UsageError(`${path} is not an MDP: it must have gamma, start and transitions.`);
  return { name: parse(path).name, ...given };
}
