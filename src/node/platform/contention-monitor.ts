// All in milliseconds.
/** How often the process's CPU time is read, and how much time each judgement covers: far more than waking a worker takes. */
const SAMPLE = 1;
const WINDOW = 150;
const MIN_PAUSE = 100;
const MAX_PAUSE = 4000;
/** The workers are of use if their CPU time is at least this share of the time that was spent in parallel work. */
const MIN_WORKER_SHARE = 0.55;

/**
 * Detects that other programs are using the cores. Workers then only take CPU time from the main thread, and one that is
 * descheduled in the middle of a task holds everything up. So the workers are paused, for longer each time.
 */
export class ContentionMonitor {
  private pause = MIN_PAUSE;
  private sample = { at: 0, cpu: 0, parallel: 0 };
  private window = { elapsed: 0, cpu: 0, parallel: 0 };

  /** Call after each piece of parallel work. Returns for how long to pause the workers. */
  record(started: number, ended: number): number {
    const { sample, window } = this;
    sample.parallel += ended - started;
    const elapsed = ended - sample.at;
    if (elapsed < SAMPLE) return 0;
    const { user, system } = process.cpuUsage();
    const cpu = (user + system) / 1000;
    this.sample = { at: ended, cpu, parallel: 0 };
    // Time that went mostly on the environment shows nothing, since the workers were asleep.
    if (sample.parallel < elapsed / 2) return 0;
    window.elapsed += elapsed;
    window.parallel += sample.parallel;
    window.cpu += cpu - sample.cpu;
    if (window.elapsed < WINDOW) return 0;

    this.window = { elapsed: 0, cpu: 0, parallel: 0 };
    const pause = window.cpu < window.elapsed + MIN_WORKER_SHARE * window.parallel ? this.pause : 0;
    this.pause = pause > 0 ? Math.min(4 * pause, MAX_PAUSE) : Math.max(this.pause / 4, MIN_PAUSE);
    return pause;
  }
}
