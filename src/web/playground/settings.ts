// The settings of the Train view, as typed text. They are stored in the page's URL.

import { displayConfigOf } from "./display-config.js";
import type { PlaygroundConfig } from "./session.js";

/** Every key but `env` and `envOptions` is an option of a run. An absent option has its tuned or default value. */
export interface Settings extends Record<string, string> {
  env: string;
  envOptions: string;
}

export function settingsFor(session: PlaygroundConfig, env = session.env ?? "driving"): Settings {
  if (env !== session.env || !session.run) return { env, envOptions: displayConfigOf(session, env).envOptions ?? "" };
  const options = Object.entries(session.options ?? {}).filter(([, value]) => value);
  return { ...Object.fromEntries(options), env, envOptions: "" };
}

export function readUrl(session: PlaygroundConfig): Settings {
  const typed = Object.fromEntries(new URLSearchParams(location.search));
  return { ...settingsFor(session, typed.env), ...typed };
}

export function writeUrl(settings: Settings): void {
  const given = Object.entries(settings).filter(([, value]) => value !== "");
  history.replaceState(null, "", `?${new URLSearchParams(given)}${location.hash}`);
}
