// All in milliseconds.
/** How often the processor's clock is read, and how much shared work is judged at a time. */
const SAMPLE = 1;
const WINDOW = 40;
/** The shortest and longest rests that helpers are given. */
const RESTS = [100, 4000];
/** Beyond the time that passed, the process must have used this share of the time that was shared out. */
const ENOUGH_HELP = 0.55;

/**
 * Notices when other programs have the cores. Helpers then only take turns from this thread and from those programs,
 * and one that loses its core in mid-task holds everything up. So they are rested, for longer each time.
 */
export class ContentionMonitor {
  private rest = RESTS[0];
  private sample = { at: 0, used: 0, shared: 0 };
  private window = { passed: 0, used: 0, shared: 0 };

  /** Call after each job that was shared out. Returns for how long to work alone. */
  afterJob(started: number, ended: number): number {
    const { sample, window } = this;
    sample.shared += ended - started;
    const passed = ended - sample.at;
    if (passed < SAMPLE) return 0;
    const { user, system } = process.cpuUsage();
    const used = (user + system) / 1000;
    this.sample = { at: ended, used, shared: 0 };
    // Time that went mostly on the environment says nothing, as the helpers were asleep.
    if (sample.shared < passed / 2) return 0;
    window.passed += passed;
    window.shared += sample.shared;
    window.used += used - sample.used;
    if (window.passed < WINDOW) return 0;

    this.window = { passed: 0, used: 0, shared: 0 };
    const rest = window.used < window.passed + ENOUGH_HELP * window.shared ? this.rest : 0;
    this.rest = rest > 0 ? Math.min(4 * rest, RESTS[1]) : Math.max(this.rest / 4, RESTS[0]);
    return rest;
  }
}
