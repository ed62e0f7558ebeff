import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

/** The first of these that is on the PATH. */
export function findProgram(...names) {
  return names
    .flatMap((name) => process.env.PATH.split(delimiter).map((folder) => join(folder, name)))
    .find(existsSync);
}
