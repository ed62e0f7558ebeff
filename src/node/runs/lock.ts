// One writer to a folder. Each contender leaves a file that names it, and then looks for another's: so of two that
// race, at least one sees the other. A lock that a killed process left is known for what it is at once.
import {
  closeSync,
  existsSync,
  fstatSync,
  openSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  utimes,
  writeSync,
} from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { threadId } from "node:worker_threads";
import { PolicygradError } from "../../base/errors.js";
import { attempt, TEMPORARY_SUFFIX } from "../files/files.js";
import { atExit } from "../process/at-exit.js";

/** On another machine, a process counts as alive while it keeps touching its lock. */
const [TOUCH_MILLISECONDS, STALE_MILLISECONDS] = [5000, 20_000];
/** The folder's inode, the process id and the host. What follows "@" tells apart the contenders of one process. */
const LOCK = /^\.lock-(\d+)-(\d+)-([^@]*)/;
const MOST_TRIES = 4;

/** Whether `path` is a folder that holds nothing but locks and temporary files. */
export function isEmptyFolder(path: string): boolean {
  return (
    existsSync(`${path}/.`) && readdirSync(path).every((name) => LOCK.test(name) || name.endsWith(TEMPORARY_SUFFIX))
  );
}

/** Returns how to release it. */
export async function lockFolder(folder: string): Promise<() => void> {
  // The folder's identity is in the name, so that a copy of a folder is not locked with it.
  const identity = `${statSync(folder, { bigint: true }).ino}`;
  const host = encodeURIComponent(hostname());
  const isLive = (name: string): boolean => {
    const [, itsFolder, pid, itsHost] = LOCK.exec(name) ?? [];
    const path = join(folder, name);
    if (itsFolder !== identity) return false;
    if (itsHost === host) return Number(pid) === process.pid ? isOpenHere(path) : isRunning(Number(pid));
    return Date.now() - (statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0) < STALE_MILLISECONDS;
  };
  for (let tries = 1; ; tries++) {
    const own = `.lock-${identity}-${process.pid}-${host}@${threadId}-${process.hrtime.bigint()}`;
    const release = attempt(`write to ${folder}`, () => createLock(join(folder, own)));
    const locks = readdirSync(folder).filter((name) => LOCK.test(name));
    const others = locks.filter((name) => name !== own);
    const rival = others.find(isLive);
    // Another thread removes this lock if it looks before the descriptor has been written.
    if (!rival && locks.includes(own)) {
      for (const name of others) rmSync(join(folder, name), { force: true });
      return release;
    }
    release();
    if (rival && tries >= MOST_TRIES) {
      const pid = Number(LOCK.exec(rival)?.[2]);
      throw new PolicygradError(
        isOpenHere(join(folder, rival))
          ? `${folder} is in use by another run in this process.`
          : `${folder} is in use by process ${pid}. If that is no run, delete ${join(folder, rival)}.`,
      );
    }
    await setTimeout(20 + 60 * Math.random());
  }
}

/** The file stays open, and holds the number of its descriptor. Returns how to remove it. */
function createLock(path: string): () => void {
  const descriptor = openSync(path, "w");
  writeSync(descriptor, `${descriptor}`);
  const timer = setInterval(() => utimes(path, new Date(), new Date(), () => {}), TOUCH_MILLISECONDS).unref();
  const release = (): void => {
    if (!cancelAtExit()) return;
    clearInterval(timer);
    closeSync(descriptor);
    rmSync(path, { force: true });
  };
  const cancelAtExit = atExit(release);
  return release;
}

/**
 * Whether a thread of this process holds the lock. Threads share descriptors, and Node closes those of a thread that
 * ends. So this is false for a thread that was terminated, and for an earlier process that had the same id.
 */
function isOpenHere(path: string): boolean {
  try {
    const open = fstatSync(Number.parseInt(readFileSync(path, "utf8"), 10), { bigint: true });
    const named = statSync(path, { bigint: true });
    return open.ino === named.ino && open.dev === named.dev;
  } catch {
    // The file is gone or empty, or its descriptor is closed.
    return false;
  }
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
