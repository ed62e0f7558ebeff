import { kebabCase } from "../base/format.js";
import * as catalog from "./index.js";

type Factory = (options: object) => unknown;

/** The built-in environments, by their names on the command line and in the playground. */
export const builtIns: ReadonlyMap<string, Factory> = new Map(
  Object.entries(catalog).map(([name, factory]) => [kebabCase(name), factory]),
);
