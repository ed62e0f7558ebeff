import type { VNode } from "preact";
import { formatNumber, formatShare } from "../../base/format.js";
import type { EnvDefinition } from "../../environment/contract.js";
import { Layout } from "../../spaces/layout.js";
import { fieldOf } from "../../spaces/values.js";
import { isMdp } from "../../tabular/mdp.js";
import type { Decision } from "./playback.js";
import type { Showcase } from "./showcase.js";

const MOST_BARS = 24;

/** A name for each discrete choice, in the order of a mask. */
export function choiceNames(env: EnvDefinition, { actions }: Showcase): readonly string[] {
  if (isMdp(env)) return env.model.actions;
  const { parts, categoryCount } = new Layout(env.actionSpace);
  if (actions?.length === categoryCount) return actions;
  return parts.flatMap((part) =>
    part.nvec.flatMap((count, index) => {
      const { space, path } = part;
      const prefix =
        space.type === "discrete" && path.length === 0
          ? ""
          : `${fieldOf(part, "", space.type === "discrete" ? -1 : index).replace(/^\./, "")} = `;
      return Array.from(
        { length: count },
        (_, choice) => `${prefix}${choice + (space.type === "discrete" ? space.start : 0)}`,
      );
    }),
  );
}

/** The chance of each choice, or of the likeliest if there are many; and each real number, within its bounds. */
export function ActionBars({
  env,
  names,
  decision,
}: {
  env: EnvDefinition;
  names: readonly string[];
  decision: Decision | undefined;
}): VNode {
  const layout = new Layout(env.actionSpace);
  const [low, high] = [layout.bounds("low"), layout.bounds("high")];
  const numbers = low.slice(0, MOST_BARS).map((_, index) => {
    const value = decision?.continuousActions[index] ?? null;
    const share = ((value ?? low[index]) - low[index]) / (high[index] - low[index]) || 0;
    return { name: `Action ${index}`, share, text: formatNumber(value) };
  });
  const chances = names.map((name, index) => {
    const share = decision?.probabilities[index];
    return { name, share: share ?? 0, text: share === undefined ? "-" : formatShare(share) };
  });
  if (chances.length > MOST_BARS) chances.sort((one, other) => other.share - one.share).length = MOST_BARS;
  return (
    <div>
      <h3>{names.length > 0 ? "Action probabilities" : "Actions"}</h3>
      <ul class={numbers.length + chances.length > 4 ? "bars many" : "bars"}>
        {[...numbers, ...chances].map(({ name, share, text }) => (
          <li key={name}>
            <span>{name}</span>
            <span class="bar">
              <span style={{ scale: `${share} 1` }} />
            </span>
            <span class="muted">{text}</span>
          </li>
        ))}
      </ul>
    </div>
  );
}
