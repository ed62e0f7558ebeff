// A softmax for each discrete part of an action, over a block of `count` slots. `nvec` lists how many options each
// of the `parts` has, and `categories` is their sum. The logit of category c in slot s is at `s · stride + c · step`.
import { exponential, logarithm } from "./functions";
import { bytes } from "./simd";

/** Stands for log 0. It is finite, so that 0 · log 0 comes out as 0. */
const IMPOSSIBLE: f32 = -1e30;

/**
 * Writes π and log π for each slot and category. Slot s has row `rows[s]` of `masks`, unless that is the address 0.
 * `sums` is scratch, with room for each slot and part.
 *
 *   shifted = (logit − the largest legal logit) · inverseTemperature      log π = shifted − log Σ exp(shifted)
 */
export function softmax(
  probabilities: usize,
  logs: usize,
  sums: usize,
  logits: usize,
  stride: i32,
  step: i32,
  masks: usize,
  rows: usize,
  count: i32,
  nvec: usize,
  parts: i32,
  categories: i32,
  inverseTemperature: f32,
): void {
  const nvecEnd = nvec + bytes(parts);
  let at: usize = 0;
  for (let slot = 0; slot < count; slot++) {
    let logit = logits + bytes(slot * stride);
    let mask = masks + load<i32>(rows + bytes(slot)) * categories;
    for (let part = nvec; part < nvecEnd; part += 4) {
      const first = at;
      let largest = f32x4.splat(-Infinity);
      for (const end = at + bytes(load<i32>(part)); at < end; at += 4, logit += bytes(step), mask++) {
        const value = masks === 0 || load<u8>(mask) ? load<f32>(logit) : -Infinity;
        largest = f32x4.pmax(largest, f32x4.splat(value));
        store<f32>(logs + at, value);
      }
      for (let back = first; back < at; back += 4) {
        const shifted = f32x4.mul(f32x4.sub(v128.load32_splat(logs + back), largest), f32x4.splat(inverseTemperature));
        const finite = f32x4.extract_lane(f32x4.pmax(shifted, f32x4.splat(IMPOSSIBLE)), 0);
        store<f32>(logs + back, finite);
        store<f32>(probabilities + back, finite);
      }
    }
  }
  exponential(probabilities, count * categories);

  let sum = sums;
  for (let from = probabilities; from < probabilities + at; ) {
    for (let part = nvec; part < nvecEnd; part += 4, sum += 4) {
      const first = from;
      let total: f64 = 0;
      for (const end = from + bytes(load<i32>(part)); from < end; from += 4) total += load<f32>(from);
      const share = (1 as f32) / (total as f32);
      for (let back = first; back < from; back += 4) store<f32>(back, load<f32>(back) * share);
      store<f32>(sum, total as f32);
    }
  }
  logarithm(sums, count * parts);

  for (let to = logs; to < logs + at; ) {
    for (let part = nvec; part < nvecEnd; part += 4, sums += 4) {
      for (const end = to + bytes(load<i32>(part)); to < end; to += 4) store<f32>(to, load<f32>(to) - load<f32>(sums));
    }
  }
}

/**
 * Writes the gradient of weights[slot] · log π(chosen) + bonus · entropy at the logits, and returns Σ entropy. The
 * choices of slot s are the float64 values from `samples + rows[s] · sampleStride` on.
 *
 *   ∂ log π(a) / ∂ logit[c] = [c = a] − π[c]
 *   ∂ entropy / ∂ logit[c]  = −π[c] · (log π[c] + entropy)
 *
 * An illegal choice has π = 0, and so no gradient.
 */
export function softmaxGradient(
  gradient: usize,
  stride: i32,
  step: i32,
  probabilities: usize,
  logs: usize,
  samples: usize,
  sampleStride: i32,
  rows: usize,
  weights: usize,
  count: i32,
  nvec: usize,
  parts: i32,
  bonus: f32,
): f64 {
  let entropies: f64 = 0;
  let at: usize = 0;
  for (let slot = 0; slot < count; slot++) {
    const weight = load<f32>(weights + bytes(slot));
    let sample = samples + 2 * bytes(load<i32>(rows + bytes(slot)) * sampleStride);
    let to = gradient + bytes(slot * stride);
    for (let part = nvec; part < nvec + bytes(parts); part += 4, sample += 8) {
      const end = at + bytes(load<i32>(part));
      const chosen = to + bytes((load<f64>(sample) as i32) * step);
      let entropy: f32 = 0;
      for (let own = at; own < end; own += 4) entropy -= load<f32>(probabilities + own) * load<f32>(logs + own);
      for (; at < end; at += 4, to += bytes(step)) {
        store<f32>(to, -load<f32>(probabilities + at) * (weight + bonus * (load<f32>(logs + at) + entropy)));
      }
      store<f32>(chosen, load<f32>(chosen) + weight);
      entropies += entropy;
    }
  }
  return entropies;
}
