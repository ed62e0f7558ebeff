"""What the two ppo_encoders scripts share: their arguments, their observations and their clock. See README.md."""

import argparse
import json
import os
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

parser = argparse.ArgumentParser()
parser.add_argument("workload", choices=["grid", "pixels", "entities"])
parser.add_argument("--seconds", type=float, default=5)
parser.add_argument("--cores", type=int, choices=[1, 2], default=2)
ARGS = parser.parse_args()
os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: ARGS.cores])

SETTINGS = json.loads(Path(__file__).with_name("workloads.json").read_text())[ARGS.workload]
SPACE = SETTINGS["envOptions"]
SCENES, ACTIONS = 16, 5


def random_scenes() -> tuple[np.ndarray, np.ndarray]:
    """A few observations, with the channels last, and the length of each one's list."""
    rng = np.random.default_rng(1)
    lengths = rng.integers(SPACE.get("max", 1), size=SCENES) + 1
    if ARGS.workload == "entities":
        return np.float32(rng.normal(size=(SCENES, SPACE["max"], SPACE["features"]))), lengths
    shape = (SCENES, SPACE["height"], SPACE["width"], SPACE["channels"] * SETTINGS.get("frames", 1))
    return np.float32(rng.normal(size=shape)) if ARGS.workload == "grid" else rng.integers(256, size=shape, dtype=np.uint8), lengths


def convolutions() -> list[tuple[int, int, int, int, int]]:
    """The inputs, outputs, size, stride and padding of each, as policygrad has them."""
    channels = SETTINGS.get("channels")
    if ARGS.workload == "grid":
        return [(SPACE["channels"], channels, 3, 1, 1)] + [(channels, channels, 3, 1, 1)] * SETTINGS["convolutions"]
    if ARGS.workload == "pixels":
        return [(SETTINGS["frames"], channels, 8, 4, 2), (channels, 2 * channels, 3, 2, 1), (2 * channels, 2 * channels, 3, 2, 1)]
    return []


def feature_count() -> int:
    if ARGS.workload == "entities":
        return 2 * SETTINGS["entityHidden"][-1]
    return SETTINGS["channels"] * (SPACE["width"] * SPACE["height"] + 2 if ARGS.workload == "grid" else 2 * 6 * 6)


def report(iterate: Callable[[], None]) -> None:
    iterate()
    warm, iterations = time.perf_counter(), 0
    while iterations == 0 or time.perf_counter() - warm < ARGS.seconds:
        iterate()
        iterations += 1
    rate = iterations * SETTINGS["envs"] * SETTINGS["rolloutSteps"] / (time.perf_counter() - warm)
    peak_kilobytes = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
    print(json.dumps({"stepsPerSecond": round(rate), "peakMegabytes": round(peak_kilobytes / 1024)}))
