// Times policygrad as the peer scripts time themselves: one update to warm up, then whole updates for some seconds.
// Usage: node bench/ours.js OPTIONS_JSON SECONDS. The options have `env`, as the library takes it.
import { train } from "policygrad";

const options = JSON.parse(process.argv[2]);
const stop = new AbortController();
let [first, last] = [];
const result = await train({
  steps: 1e12,
  ...options,
  signal: stop.signal,
  onReport(report) {
    first ??= report;
    last = report;
    if (last.seconds - first.seconds >= Number(process.argv[3])) stop.abort();
  },
});
const stepsPerSecond = (last.steps - first.steps) / (last.seconds - first.seconds);
const peakMegabytes = process.resourceUsage().maxRSS / 1024;
const whole = { stepsPerSecond: result.stepsPerSecond };
console.log(
  JSON.stringify({ backend: result.backend, stepsPerSecond, whole, meanReturn: last.meanReturn, peakMegabytes }),
);
