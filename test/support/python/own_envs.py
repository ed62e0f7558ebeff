"""Gymnasium environments of a user's own, with known answers."""

import os
from collections import OrderedDict

import gymnasium
import numpy as np
from gymnasium import spaces

print("importing")


class Counter(gymnasium.Env):
    """Starts at [0], and adds 1 and pays 1 each step. At its fifth step in all, it does what `fault` says."""

    observation_space = spaces.Box(-np.inf, np.inf, (1,), np.float32)
    action_space = spaces.Discrete(3, start=-1)

    def __init__(self, fault=None, pay=1):
        self.fault, self.pay, self.steps = fault, pay, 0
        if fault == "text":
            self.observation_space = spaces.Text(5)
        with open(os.path.join(os.path.dirname(__file__), "pids"), "a") as file:
            print(os.getpid(), file=file)

    def reset(self, seed=None, options=None):
        self.count = 0
        return np.zeros(1, np.float32), {}

    def step(self, action):
        assert self.action_space.contains(action)
        self.count += 1
        self.steps += 1
        if self.steps == 5:
            print("fifth")
            os.write(1, b"raw\n")
            if self.fault == "throw":
                raise ValueError("boom")
            if self.fault == "exit":
                os._exit(7)
            while self.fault == "loop":
                pass
            if self.fault in ("old", "none"):
                return ([1], 0, False, {}) if self.fault == "old" else ([1], None, False, False, {})
            if self.fault in ("nan", "shape"):
                return [np.nan] if self.fault == "nan" else [1, 2], 0, False, False, {}
        return np.array([self.count], np.float32), np.float32(self.pay), np.bool_(False), False, {"count": np.int64(self.count), "note": "text"}


class Mixed(gymnasium.Env):
    """Every kind of space, with keys out of order. It pays 1 for an action that is in its space and obeys its mask."""

    observation_space = spaces.Dict(
        OrderedDict(
            z=spaces.Box(0, 255, (2, 2), np.uint8),
            b=spaces.Tuple((spaces.Discrete(3, start=-1), spaces.Box(-1, 1, (), np.float64))),
            a=spaces.MultiDiscrete([2, 3], start=[5, 5]),
        )
    )
    action_space = spaces.Dict(
        OrderedDict(pick=spaces.MultiDiscrete([2, 3], start=[1, 1]), aim=spaces.Box(-2, 2, (2, 1)), switch=spaces.MultiBinary(2))
    )

    def reset(self, seed=None, options=None):
        observation = {"z": np.array([[1, 2], [3, 255]], np.uint8), "b": (np.int64(-1), np.array(0.1)), "a": np.array([6, 7])}
        return observation, {"action_mask": {"pick": (np.array([0, 1]), np.array([1, 0, 0])), "switch": np.array([1, 2])}}

    def step(self, action):
        legal = self.action_space.contains(action) and list(action["pick"]) == [2, 1] and action["switch"][0] == 1
        return self.reset()[0], int(legal), True, False, {}


class OneLegal(gymnasium.Env):
    """Only one action is legal at a time, by the method that sb3-contrib uses."""

    observation_space = spaces.Discrete(1)
    action_space = spaces.Discrete(4)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.legal = self.np_random.integers(4)
        return 0, {}

    def step(self, action):
        reward, self.legal = float(action == self.legal), self.np_random.integers(4)
        return 0, reward, False, False, {}

    def action_masks(self):
        return [action == self.legal for action in range(4)]


gymnasium.register("Counter-v0", Counter, max_episode_steps=3)
gymnasium.register("Mixed-v0", Mixed)
gymnasium.register("OneLegal-v0", lambda: gymnasium.wrappers.RecordEpisodeStatistics(OneLegal()), max_episode_steps=10)
