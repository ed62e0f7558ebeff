// One writer to a folder. Each contender leaves a file that names it, and then looks for another's: so of two that
// race, at least one sees the other. A lock that a killed process left is known for what it is at once.
import { readdirSync, readFileSync, rmSync, statSync, utimes, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { messageOf, PolicygradError } from "../../base/errors.js";

/** On another machine, a process counts as alive while it keeps touching its lock. */
const [TOUCH_MILLISECONDS, STALE_MILLISECONDS] = [5000, 20_000];
const LOCK = /^\.lock-(\d+)-(\d+)-(.*)$/;

const held = new Set<string>();

export function isLock(name: string): boolean {
  return LOCK.test(name);
}

/** Returns how to release it. */
export async function lockFolder(folder: string): Promise<() => void> {
  // The folder's identity is in the name, so that a copy of a folder is not locked with it.
  const identity = `${statSync(folder, { bigint: true }).ino}`;
  const host = encodeURIComponent(hostname());
  const own = `.lock-${identity}-${process.pid}-${host}`;
  const path = join(folder, own);
  const isLive = (name: string): boolean => {
    const [, itsFolder, pid, itsHost] = LOCK.exec(name) ?? [];
    const touched = statSync(join(folder, name), { throwIfNoEntry: false })?.mtimeMs ?? 0;
    return (
      itsFolder === identity && (itsHost === host ? isRunning(Number(pid)) : Date.now() - touched < STALE_MILLISECONDS)
    );
  };
  for (let attempt = 1; ; attempt++) {
    if (held.has(own)) throw new PolicygradError(`${folder} is in use by another run in this process.`);
    try {
      writeFileSync(path, "");
    } catch (error) {
      throw new PolicygradError(`Could not write to ${folder}: ${messageOf(error)}`);
    }
    const others = readdirSync(folder).filter((name) => name !== own && isLock(name));
    const rival = others.find(isLive);
    if (!rival) {
      for (const name of others) rmSync(join(folder, name), { force: true });
      break;
    }
    rmSync(path);
    if (attempt === 4) {
      throw new PolicygradError(
        `${folder} is in use by process ${LOCK.exec(rival)?.[2]}. If that is no run, delete ${join(folder, rival)}.`,
      );
    }
    await setTimeout(20 + 60 * Math.random());
  }
  held.add(own);
  const timer = setInterval(() => utimes(path, new Date(), new Date(), () => {}), TOUCH_MILLISECONDS).unref();
  return () => {
    clearInterval(timer);
    held.delete(own);
    rmSync(path, { force: true });
  };
}

function isRunning(pid: number): boolean {
  try {
    process.kill(pid, 0);
    // A killed process that nobody has reaped still answers.
    return process.platform !== "linux" || !readFileSync(`/proc/${pid}/stat`, "utf8").includes(") Z ");
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "EPERM";
  }
}
