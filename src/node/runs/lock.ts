// A lock that allows one writer for each folder. Each contender creates its own lock file and then looks for others, so
// in a race at least one sees the other. A lock left by a killed process on this machine is detected at once.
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
import { attempt, TEMPORARY_SUFFIX } from "../files/write.js";
import { atExit } from "../process/at-exit.js";

/** A process on another machine counts as alive while it keeps updating its lock file's modification time. */
const [TOUCH_MILLISECONDS, STALE_MILLISECONDS] = [5000, 20_000];
/** A lock's name has the folder's inode, the process id and the host. The part after "@" is unique within a process. */
const LOCK = /^\.lock-(\d+)-(\d+)-([^@]*)/;
const MAX_TRIES = 4;

/** Whether `path` is a folder that holds nothing but locks and temporary files. */
export function isEmptyFolder(path: string): boolean {
  return (
    existsSync(`${path}/.`) && readdirSync(path).every((name) => LOCK.test(name) || name.endsWith(TEMPORARY_SUFFIX))
  );
}

/** Locks the folder, and returns a function that releases the lock. */
export async function lockFolder(folder: string): Promise<() => void> {
  // The inode is in the lock's name, so that a copy of a locked folder is not locked.
  const inode = `${statSync(folder, { bigint: true }).ino}`;
  const host = encodeURIComponent(hostname());
  const isLive = (name: string): boolean => {
    const [, lockInode, pid, lockHost] = LOCK.exec(name) ?? [];
    const path = join(folder, name);
    if (lockInode !== inode) return false;
    if (lockHost === host) return Number(pid) === process.pid ? isOpenHere(path) : isRunning(Number(pid));
    return Date.now() - (statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0) < STALE_MILLISECONDS;
  };
  for (let tries = 1; ; tries++) {
    const own = `.lock-${inode}-${process.pid}-${host}@${threadId}-${process.hrtime.bigint()}`;
    const release = attempt(`write to ${folder}`, () => createLock(join(folder, own)));
    const locks = readdirSync(folder).filter((name) => LOCK.test(name));
    const others = locks.filter((name) => name !== own);
    const holder = others.find(isLive);
    // Another thread may have removed this lock as stale, if it read the file before the descriptor was written.
    if (!holder && locks.includes(own)) {
      for (const name of others) rmSync(join(folder, name), { force: true });
      return release;
    }
    release();
    if (holder && tries >= MAX_TRIES) {
      const pid = Number(LOCK.exec(holder)?.[2]);
      throw new PolicygradError(
        isOpenHere(join(folder, holder))
          ? `${folder} is in use by another run in this process.`
          : `${folder} is in use by process ${pid}. If that is no run, delete ${join(folder, holder)}.`,
      );
    }
    await setTimeout(20 + 60 * Math.random());
  }
}

/** Creates a lock file that stays open and contains its descriptor's number. Returns a function that removes it. */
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
    // A zombie process still accepts signals, so its state is checked too.
    return process.platform !== "linux" || !readFileSync(`/proc/${pid}/stat`, "utf8").includes(") Z ");
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "EPERM";
  }
}
