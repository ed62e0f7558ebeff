import { useEffect, useState } from "preact/hooks";
import { readPolicy } from "../../policy/file.js";
import type { PolicyData } from "../../policy/spec.js";
import type { Columns } from "../../reports/plot.js";
import type { FollowedRun, PlaygroundConfig } from "./session.js";

const POLL_MILLISECONDS = 1000;

/** Polls the server for the curves and the policy of the run folder that `policygrad play` was given. */
export function useFollowedRun({ run }: PlaygroundConfig): { columns: Columns; policy?: PolicyData } | undefined {
  const [followed, setFollowed] = useState<ReturnType<typeof useFollowedRun>>();
  useEffect(() => {
    let [open, seen] = [run !== undefined, -1];
    const poll = async (): Promise<void> => {
      const { columns, version }: FollowedRun = await (await fetch("run.json")).json();
      if (version === seen) return;
      const bytes = version > 0 && (await (await fetch("policy.safetensors")).arrayBuffer());
      setFollowed({ columns, policy: bytes ? readPolicy(new Uint8Array(bytes)) : undefined });
      seen = version;
    };
    // If the server cannot be reached, the page keeps the last data and tries again.
    const follow = async (): Promise<void> => {
      await poll().catch(() => {});
      setTimeout(() => open && follow(), POLL_MILLISECONDS);
    };
    if (open) follow();
    return () => {
      open = false;
    };
  }, [run]);
  return followed;
}
