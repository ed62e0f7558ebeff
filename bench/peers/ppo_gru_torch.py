"""PPO with a GRU on CartPole-v1 in plain PyTorch: the `memory` workload. See README.md."""

import argparse
import json
import os
import time
from pathlib import Path

S: dict = json.loads(Path(__file__).with_name("workloads.json").read_text())["memory"]

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--seconds", type=float, default=5)
parser.add_argument("--cores", type=int, choices=[1, 2], default=1)
ARGS = parser.parse_args()

# Pin before PyTorch loads and sizes its thread pool.
os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: ARGS.cores])

import gymnasium
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

torch.set_num_threads(ARGS.cores)
COPIES, STEPS = S["envs"], S["rolloutSteps"]


class Recurrent(nn.Module):
    """Hidden layers, a GRU and a linear layer. Inputs are time first."""

    def __init__(self, outputs: int) -> None:
        super().__init__()
        first, second = S["hidden"]
        self.hidden = nn.Sequential(nn.Linear(4, first), nn.Tanh(), nn.Linear(first, second), nn.Tanh())
        self.gru = nn.GRU(second, S["memory"])
        self.last = nn.Linear(S["memory"], outputs)

    def forward(self, observations: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        states, last = self.gru(self.hidden(observations), state[None])
        return self.last(states), last[0]


actor, critic = Recurrent(2), Recurrent(1)
parameters = [*actor.parameters(), *critic.parameters()]
optimizer = torch.optim.Adam(parameters, lr=S["learningRate"], eps=1e-5)
envs = gymnasium.make_vec("CartPole-v1", COPIES, "sync", {"autoreset_mode": "SameStep"})
observation = torch.from_numpy(envs.reset(seed=1)[0])
memory = torch.zeros(2, COPIES, S["memory"])


@torch.no_grad()
def collect() -> dict[str, Tensor]:
    """A time limit counts as an end here, which saves this peer a little work."""
    global observation, memory
    rows = []
    for _ in range(STEPS):
        (logits, first), (value, second) = actor(observation[None], memory[0]), critic(observation[None], memory[1])
        logs = logits[0].log_softmax(1)
        action = torch.multinomial(logs.exp(), 1)
        seen, reward, terminated, truncated, _ = envs.step(action[:, 0].numpy())
        goes_on = torch.from_numpy(~(terminated | truncated))
        paid = torch.from_numpy(reward).float()
        rows.append((observation, memory.transpose(0, 1), action, logs.gather(1, action)[:, 0], value[0, :, 0], paid, goes_on))
        observation, memory = torch.from_numpy(seen), torch.stack([first, second]) * goes_on[:, None]
    names = "observations", "memories", "actions", "logs", "values", "rewards", "goes_on"
    batch = dict(zip(names, map(torch.stack, zip(*rows))))
    later, advantage = critic(observation[None], memory[1])[0][0, :, 0], 0
    batch["advantages"] = torch.zeros(STEPS, COPIES)
    for step in reversed(range(STEPS)):
        discount = S["gamma"] * batch["goes_on"][step]
        error = batch["rewards"][step] + discount * later - batch["values"][step]
        batch["advantages"][step] = advantage = error + discount * S["lambda"] * advantage
        later = batch["values"][step]
    return {name: column.transpose(0, 1).flatten(0, 1) for name, column in batch.items()}


def update(batch: dict[str, Tensor]) -> None:
    """Each minibatch is whole sequences, padded to one length, through PyTorch's own GRU."""
    ends = sorted({*(np.flatnonzero(~batch["goes_on"].numpy()) + 1), *range(0, STEPS * COPIES + 1, STEPS)})
    sequences = [part for first, end in zip(ends, ends[1:]) for part in torch.arange(first, end).split(S["memorySteps"])]
    targets = batch["advantages"] + batch["values"]
    advantages = (batch["advantages"] - batch["advantages"].mean()) / (batch["advantages"].std() + 1e-8)
    for _ in range(S["epochs"]):
        for chosen in np.array_split(np.random.permutation(len(sequences)), STEPS * COPIES // S["minibatchSize"]):
            padded = pad_sequence([sequences[index] for index in chosen], padding_value=-1)
            real = padded >= 0
            rows, observations, starts = padded[real], batch["observations"][padded], batch["memories"][padded[0]]
            logs = actor(observations, starts[:, 0])[0][real].log_softmax(1)
            values = critic(observations, starts[:, 1])[0][real][:, 0]
            ratio = (logs.gather(1, batch["actions"][rows])[:, 0] - batch["logs"][rows]).exp()
            clipped = ratio.clamp(1 - S["clipRange"], 1 + S["clipRange"])
            loss = (
                -torch.minimum(ratio * advantages[rows], clipped * advantages[rows]).mean()
                + S["valueCoefficient"] * (values - targets[rows]).square().mean()
                + S["entropyCoefficient"] * (logs.exp() * logs).sum(1).mean()
            )
            optimizer.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(parameters, S["maxGradientNorm"])
            optimizer.step()


update(collect())
warm, iterations = time.perf_counter(), 0
while iterations == 0 or time.perf_counter() - warm < ARGS.seconds:
    update(collect())
    iterations += 1
print(json.dumps({"peer": "torch", "stepsPerSecond": round(iterations * STEPS * COPIES / (time.perf_counter() - warm))}))
