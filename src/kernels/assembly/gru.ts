// One time step of a gated recurrent unit (Cho and others, 2014), in the form that PyTorch and ONNX share:
//
//   reset     = σ(fromInput₀ + fromState₀)
//   update      = σ(fromInput₁ + fromState₁)
//   candidate = tanh(fromInput₂ + reset · fromState₂)
//   after     = candidate + update · (before − candidate)
//
// A row of `fromInput`, `fromState` or `gates` is three runs of `size` numbers. As σ(x) = ½ + ½ tanh(x / 2), `gates`
// holds three tanh values. A run may end inside a vector, so runs are written in an order that overwrites each overrun.
import { tanh } from "./functions";
import { bytes, constant, multiplyAdd } from "./simd";

const NUMBERS = memory.data<f32>([0.5, 1]);

export function gruCell(
  after: usize,
  before: usize,
  stateStride: i32,
  gates: usize,
  fromInput: usize,
  fromState: usize,
  gateStride: i32,
  rows: i32,
  size: i32,
): void {
  const run = bytes(size);
  for (; rows > 0; rows--) {
    for (let at: usize = 0; at < 2 * run; at += 16) {
      v128.store(gates + at, f32x4.mul(f32x4.add(v128.load(fromInput + at), v128.load(fromState + at)), constant(NUMBERS, 0)));
    }
    tanh(gates, 2 * size);
    for (let at: usize = 2 * run; at < 3 * run; at += 16) {
      v128.store(gates + at, multiplyAdd(sigmoid(gates + at - 2 * run), v128.load(fromState + at), v128.load(fromInput + at)));
    }
    tanh(gates + 2 * run, size);
    for (let at: usize = 0; at < run; at += 16) {
      const candidate = v128.load(gates + 2 * run + at);
      v128.store(after + at, multiplyAdd(sigmoid(gates + run + at), f32x4.sub(v128.load(before + at), candidate), candidate));
    }
    after += bytes(stateStride);
    before += bytes(stateStride);
    gates += bytes(gateStride);
    fromInput += bytes(gateStride);
    fromState += bytes(gateStride);
  }
}

/**
 * The chain rule through `gruCell`. It turns `gradient`, which is that of `after`, into the part of that of `before`
 * which passes no weights, and writes those of `fromInput` and `fromState`.
 */
export function gruCellBackward(
  gradient: usize,
  before: usize,
  stateStride: i32,
  gates: usize,
  fromState: usize,
  toInput: usize,
  toState: usize,
  gateStride: i32,
  rows: i32,
  size: i32,
): void {
  const run = bytes(size);
  const one = constant(NUMBERS, 1);
  for (let row = 0; row < rows; row++) {
    for (let column = (size - 1) & ~3; column >= 0; column -= 4) {
      const state = bytes(row * stateStride + column);
      const first = bytes(row * gateStride + column);
      const reset = sigmoid(gates + first);
      const update = sigmoid(gates + first + run);
      const candidate = v128.load(gates + first + 2 * run);
      const given = v128.load(gradient + state);
      const replaced = f32x4.mul(given, f32x4.sub(one, update));
      const ofCandidate = f32x4.mul(replaced, f32x4.sub(one, f32x4.mul(candidate, candidate)));
      const ofHidden = f32x4.mul(ofCandidate, reset);
      const ofUpdate = f32x4.mul(f32x4.mul(replaced, update), f32x4.sub(v128.load(before + state), candidate));
      const ofReset = f32x4.mul(f32x4.mul(ofHidden, f32x4.sub(one, reset)), v128.load(fromState + first + 2 * run));
      storeRuns(toInput + first, run, ofReset, ofUpdate, ofCandidate);
      storeRuns(toState + first, run, ofReset, ofUpdate, ofHidden);
      v128.store(gradient + state, f32x4.mul(given, update));
    }
  }
}

function sigmoid(tanhOfHalf: usize): v128 {
  return multiplyAdd(v128.load(tanhOfHalf), constant(NUMBERS, 0), constant(NUMBERS, 0));
}

function storeRuns(at: usize, run: usize, first: v128, second: v128, third: v128): void {
  v128.store(at, first);
  v128.store(at + run, second);
  v128.store(at + 2 * run, third);
}
