// The settings of the Train view, as they are typed. They live in the page's address.
import type { Session } from "./session.js";
import { showcaseOf } from "./showcase.js";

/** All but the first two are options of a run. One that is absent has its tuned value, or its default. */
export interface Settings extends Record<string, string> {
  env: string;
  envOptions: string;
}

export function settingsFor(session: Session, env = session.env ?? "driving"): Settings {
  if (env !== session.env || !session.run) return { env, envOptions: showcaseOf(session, env).envOptions ?? "" };
  return {
    ...Object.fromEntries(Object.entries(session.options ?? {}).filter(([, value]) => value)),
    env,
    envOptions: "",
  };
}

export function readAddress(session: Session): Settings {
  const typed = Object.fromEntries(new URLSearchParams(location.search));
  return { ...settingsFor(session, typed.env), ...typed };
}

export function writeAddress(settings: Settings): void {
  const given = Object.entries(settings).filter(([, value]) => value !== "");
  history.replaceState(null, "", `?${new URLSearchParams(given)}${location.hash}`);
}
