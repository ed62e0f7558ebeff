import type { VNode } from "preact";
import { algorithms } from "../../algorithms/index.js";
import { formatOption } from "../../base/format.js";
import { builtIns } from "../../catalog/names.js";
import type { Options } from "../../options/options.js";
import { optionEntries } from "../../options/table.js";
import { OPTION_LABELS } from "./display-config.js";
import type { PlaygroundConfig } from "./session.js";
import { type Settings, settingsFor } from "./settings.js";

interface Props {
  session: PlaygroundConfig;
  settings: Settings;
  /** The values that apply to the fields that are left empty. */
  defaults: Options | undefined;
  onChange(settings: Settings): void;
}

/** Shows a field for each main option, and for any other option in the page's URL. */
export function Form({ session, settings, defaults, onChange }: Props): VNode {
  const { env, envOptions, algorithm = "ppo", ...options } = settings;
  const set =
    (name: string) =>
    ({ currentTarget }: { currentTarget: { value: string } }) => {
      const { [name]: _, ...others } = settings;
      const value = currentTarget.value.trim();
      onChange({ ...others, ...((value || name === "envOptions") && { [name]: value }) } as Settings);
    };
  return (
    <div class="fields">
      <label class="wide">
        Environment
        <select
          aria-label="Environment"
          value={env}
          onChange={({ currentTarget }) => onChange({ algorithm, ...settingsFor(session, currentTarget.value) })}
        >
          {[...new Set([session.env ?? "driving", ...builtIns.keys(), env])].map((name) => (
            <option key={name}>{name}</option>
          ))}
        </select>
      </label>
      <label>
        Algorithm
        <select value={algorithm} onChange={set("algorithm")}>
          {Object.keys(algorithms).map((name) => (
            <option key={name} value={name}>
              {name.toUpperCase()}
            </option>
          ))}
        </select>
      </label>
      {Object.keys({ ...OPTION_LABELS, ...options }).map((name) => (
        <label key={name} title={optionEntries[name as keyof Options]?.help}>
          {Object.hasOwn(OPTION_LABELS, name) ? OPTION_LABELS[name] : name}
          <input
            key={env}
            defaultValue={settings[name]}
            placeholder={formatOption(defaults?.[name as keyof Options] ?? "")}
            onChange={set(name)}
          />
        </label>
      ))}
      <label class="wide" title="Such as: size=8; hunters=4">
        Environment's options
        <input key={env} defaultValue={envOptions} placeholder="name=value" onChange={set("envOptions")} />
      </label>
    </div>
  );
}
