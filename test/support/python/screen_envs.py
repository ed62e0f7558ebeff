"""Gymnasium environments whose observation has three axes. Each entry is its own index in height, width, channel order."""

import gymnasium
import numpy as np
from gymnasium import spaces


class Screen(gymnasium.Env):
    action_space = spaces.Discrete(2)

    def __init__(self, height=4, width=5, channels=2, first=False, dtype="uint8"):
        cells = (np.arange(height * width * channels) % 251).astype(dtype).reshape(height, width, channels)
        self.cells = cells.transpose(2, 0, 1) if first else cells
        view = spaces.Box(0, 255, self.cells.shape, dtype)
        self.observation_space = spaces.Dict(view=view, lives=spaces.Discrete(9), mission=spaces.Text(9))

    def observe(self):
        return {"view": self.cells, "lives": 7, "mission": "win"}, {"action_mask": np.array([0, 1], np.int8)}

    def reset(self, seed=None, options=None):
        return self.observe()

    def step(self, action):
        observation, info = self.observe()
        return observation, 1.0, False, False, info


class Board(gymnasium.Env):
    """It pays for naming the lit cell."""

    observation_space = spaces.Box(0, 1, (2, 3, 3), np.float32)
    action_space = spaces.Discrete(9)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.lit = self.np_random.integers(9)
        return np.float32(np.arange(18) == self.lit).reshape(2, 3, 3), {}

    def step(self, action):
        return np.zeros((2, 3, 3), np.float32), float(action == self.lit), True, False, {}


gymnasium.register("Screen-v0", Screen, max_episode_steps=3)
gymnasium.register("Board-v0", Board)
