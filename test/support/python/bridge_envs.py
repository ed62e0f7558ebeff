"""Environments and wrappers that use the less common parts of Gymnasium, with known answers."""

import atexit
import os
import random
import sys
import time

import gymnasium
import numpy as np
from gymnasium import spaces


class OneStep(gymnasium.Env):
    observation_space, action_space = spaces.Discrete(1), spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 0, 1.0, True, False, {}


class Given(OneStep):
    """Its spaces, its observation and its info are Python expressions."""

    def __init__(self, actions="Discrete(2)", observations="Discrete(1)", observation="0", info="{}"):
        scope = {**vars(spaces), "np": np}
        self.action_space, self.observation_space = eval(actions, scope), eval(observations, scope)
        self.observation, self.info = eval(observation, scope), eval(info, scope)

    def reset(self, seed=None, options=None):
        return self.observation, self.info

    def step(self, action):
        assert self.action_space.contains(action), action
        return self.observation, 0, True, False, self.info


class Keywords(OneStep):
    def __init__(self, **keywords):
        print("keywords", keywords)


class Aim(OneStep):
    """It pays 0 for the amount 7 with the move that it shows, which is [-1, 1], and less for any other action."""

    observation_space = spaces.MultiDiscrete([3, 3], start=[-1, -1])
    action_space = spaces.Dict(amount=spaces.Box(0, 10, (1,), np.int32), move=observation_space)

    def reset(self, seed=None, options=None):
        return np.array([-1, 1]), {}

    def step(self, action):
        assert self.action_space.contains(action), action
        miss = abs(action["amount"][0] - 7) + abs(action["move"] - [-1, 1]).sum()
        return np.array([-1, 1]), -float(miss), True, False, {}


class Costs(OneStep):
    """Four steps, of which the first costs 1."""

    def reset(self, seed=None, options=None):
        self.steps = 0
        return 0, {}

    def step(self, action):
        self.steps += 1
        info = {"cost": self.steps == 1, "terms": {"speed": np.float32(2), "name": "text"}}
        return 0, 0, self.steps == 4, False, {**info, "middle": 3} if self.steps == 2 else info


class GlobalStreams(OneStep):
    """It draws from each stream that an environment may use in place of its own."""

    def __init__(self):
        self.action_space = spaces.Discrete(1000)

    def step(self, action):
        return 0, np.random.normal() + random.random() + self.action_space.sample(), random.random() < 0.3, False, {}


class Logged(OneStep):
    """It logs what happens to it, in a buffered file that only a clean exit flushes."""

    log = None

    def __init__(self, fault=None, seed_once=False):
        self.fault, self.metadata = fault, {"seed_once": seed_once}
        self.index = os.environ["POLICYGRAD_INDEX"]
        if not Logged.log:
            Logged.log = open("log", "a")
            atexit.register(self.say, "exit")
        self.say("open")
        assert sys.stdin.read() == ""

    def say(self, word):
        self.log.write(f"{word} {self.index}\n")

    def reset(self, seed=None, options=None):
        self.say("unseeded" if seed is None else "seeded")
        return 0, {}

    def step(self, action):
        if self.fault == "throw":
            raise ValueError("boom")
        if self.fault == "sleep":
            print("sleeping")
            time.sleep(1000)
        return super().step(action)

    def close(self):
        self.say("close")
        if self.fault == "close" and self.index == "1":
            raise ValueError("cannot close")


class Double(gymnasium.RewardWrapper):
    def reward(self, reward):
        return 2 * reward


def add_three(env):
    return gymnasium.wrappers.TransformReward(env, lambda reward: reward + 3)


for env in (OneStep, Given, Keywords, Aim, Costs, GlobalStreams, Logged):
    gymnasium.register(f"{env.__name__}-v0", env)
