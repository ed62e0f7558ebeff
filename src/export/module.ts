// A policy as a JavaScript module that needs no package: the runtime itself, and the policy's file inside it.
import { writePolicy } from "../policy/file.js";
import type { PolicyData, PolicySpec } from "../policy/spec.js";
import { layOut } from "../spaces/layout.js";
import type { Space } from "../spaces/spaces.js";
import { optionalLayers, standalone } from "./built/standalone.js";

const BANNER = "// A policy, exported by policygrad (MIT licence).";

export function writeModule(policy: PolicyData): { code: string; declaration: string } {
  const base64 = writePolicy({ ...policy, critic: undefined }).toBase64();
  return {
    code: `${BANNER}\nconst layers = { ${layersOf(policy.spec).map((name) => `...${optionalLayers[name]}`)} };\n${standalone}\nexport const policy = runtime.open("${base64}");\n`,
    declaration: declare(policy),
  };
}

/** The files of `network/optional-layers.ts` that a policy needs. */
function layersOf(spec: PolicySpec): (keyof typeof optionalLayers)[] {
  const { observation, action } = layOut(spec);
  const types = observation.structured.map(({ space }) => space.type);
  const needed: Record<keyof typeof optionalLayers, unknown> = {
    "acting-encoders": types.length > 0,
    concat: types.length > 0,
    pooling: types.some((type) => type !== "image"),
    grid: types.includes("grid"),
    image: types.includes("image"),
    entities: types.includes("entities"),
    "self-attention": spec.attention,
    gru: spec.memory,
    pointer: action.parts.some(({ target }) => target),
  };
  return (Object.keys(needed) as (keyof typeof needed)[]).filter((name) => needed[name]);
}

function declare({ spec: { observationSpace, actionSpace, masked } }: PolicyData): string {
  const required = masked ? "" : "?";
  const chances = typeOf(actionSpace, (space) => (space.type === "box" ? undefined : "number[]"));
  const mask = typeOf(actionSpace, (space) => (space.type === "box" ? undefined : "ArrayLike<boolean | number>"), "?");
  const value = (space: Space, list: string): string | undefined =>
    typeOf(space, (leaf) =>
      leaf.type === "discrete" || leaf.type === "pointer"
        ? "number"
        : leaf.type === "entities"
          ? `readonly ${list}[]`
          : list,
    );
  return `${BANNER}
export type Observation = ${value(observationSpace, "ArrayLike<number>")};
export type Action = ${value(actionSpace, "number[]")};
export type Mask = ${mask ?? "never"};

export interface Policy {
  /** Samples an action, as in training; or takes the likeliest, with \`greedy\`. */
  act(observation: Observation, options${required}: { greedy?: boolean; temperature?: number; mask${required}: Mask }): Action;
  /** The chance of each discrete choice. */
  probabilities(observation: Observation, options${required}: { temperature?: number; mask${required}: Mask }): ${chances ?? "never"};
  /** Another player with the same weights and its own memory and random stream. */
  spawn(options?: { seed?: number }): Policy;
  /** Call when an episode starts. It clears the memory, and the earlier frames of an image. */
  reset(): void;
  /** For how many frames each action was held in training. */
  readonly actionRepeat: number;
  /** A copy of the weights. */
  readonly parameters: Float32Array;
  /** The policy as a safetensors file. */
  toBytes(): ReturnType<Uint8Array["slice"]>;
}

export declare const policy: Policy;
`;
}

/** A TypeScript type shaped like a space, without the parts that `leafType` has none for. */
function typeOf(space: Space, leafType: (space: Space) => string | undefined, optional = ""): string | undefined {
  if (space.type !== "dict") return leafType(space);
  const fields = Object.entries(space.spaces).flatMap(([key, part]) => {
    const type = typeOf(part, leafType, optional);
    return type ? [`${JSON.stringify(key)}${optional}: ${type}`] : [];
  });
  return fields.length > 0 ? `{ ${fields.join("; ")} }` : undefined;
}
