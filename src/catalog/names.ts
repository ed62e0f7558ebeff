import { kebabCase } from "../base/format.js";
import * as catalog from "./index.js";

type Factory = (options: object) => unknown;

/** The built-ins, by the names that the command and the playground know them by. */
export const builtIns: ReadonlyMap<string, Factory> = new Map(
  Object.entries(catalog).map(([name, factory]) => [kebabCase(name), factory]),
);
