import type { VNode } from "preact";
import { formatNumber, formatShare } from "../../base/format.js";
import type { EnvDefinition } from "../../environment/contract.js";
import { layOut, type Part } from "../../spaces/layout.js";
import type { Entities, Grid, Pointer } from "../../spaces/spaces.js";
import { fieldOf } from "../../spaces/values.js";
import { isMdp } from "../../tabular/mdp.js";
import type { DisplayConfig } from "./display-config.js";
import type { Decision } from "./playback.js";

const MAX_BARS = 24;

/** Returns a name for each discrete choice, in the same order as an action mask. */
export function choiceNames(env: EnvDefinition, { actions }: DisplayConfig): readonly string[] {
  if (isMdp(env)) return env.model.actions;
  const { parts, categoryCount } = layOut(env).action;
  if (actions?.length === categoryCount) return actions;
  return parts.flatMap((part) =>
    part.nvec.flatMap((count, index) => {
      const { space, path } = part;
      if (space.type === "pointer")
        return Array.from({ length: count }, (_, choice) => pointerName(part, space, choice));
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

/** Such as "row 2, column 5: 1", or "target = item 3". */
function pointerName({ target, path }: Part, { choices }: Pointer, choice: number): string {
  const index = Math.floor(choice / choices);
  const space = target?.space as Grid | Entities;
  const place =
    space.type === "grid"
      ? `row ${Math.floor(index / space.width)}, column ${index % space.width}`
      : index < space.max
        ? `item ${index}`
        : "none";
  return `${path.length > 0 ? `${path.join(".")} = ` : ""}${place}${choices > 1 && place !== "none" ? `: ${choice % choices}` : ""}`;
}

interface Props {
  env: EnvDefinition;
  names: readonly string[];
  decision: Decision | undefined;
}

/** Shows a bar for each continuous action within its bounds, and for the probabilities of the likeliest discrete ones. */
export function ActionBars({ env, names, decision }: Props): VNode {
  const layout = layOut(env).action;
  const [low, high] = [layout.bounds("low"), layout.bounds("high")];
  const continuous = low.slice(0, MAX_BARS).map((_, index) => {
    const value = decision?.continuousActions[index] ?? null;
    const share = ((value ?? low[index]) - low[index]) / (high[index] - low[index]) || 0;
    return { name: `Action ${index}`, share, text: formatNumber(value) };
  });
  const discrete = names.map((name, index) => {
    const share = decision?.probabilities[index];
    return { name, share: share ?? 0, text: share === undefined ? "-" : formatShare(share) };
  });
  if (discrete.length > MAX_BARS) discrete.sort((one, other) => other.share - one.share).length = MAX_BARS;
  return (
    <div>
      <h3>{names.length > 0 ? "Action probabilities" : "Actions"}</h3>
      <ul class={continuous.length + discrete.length > 4 ? "bars many" : "bars"}>
        {[...continuous, ...discrete].map(({ name, share, text }) => (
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
