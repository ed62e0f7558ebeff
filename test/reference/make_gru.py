"""Writes gru.json: log-probabilities and their gradient through PyTorch's GRU, in float64. See README.md."""

import json
from pathlib import Path

import torch
from torch import nn

torch.set_default_dtype(torch.float64)
torch.manual_seed(1)
hidden, gru, last = nn.Linear(3, 4), nn.GRU(4, 5), nn.Linear(5, 3)
tensors = [hidden.weight, hidden.bias, gru.weight_ih_l0, gru.bias_ih_l0, gru.weight_hh_l0, gru.bias_hh_l0, last.weight, last.bias]
sequences, objective = [], 0
for length in [3, 7, 1, 7, 4, 2]:
    observations, start = torch.randn(length, 3), torch.rand(1, 5) - 0.5
    actions, weights = torch.randint(3, (length,)), torch.randn(length)
    logs = last(gru(hidden(observations).tanh(), start)[0]).log_softmax(1)[range(length), actions]
    objective = objective + (weights * logs).sum()
    fields = {"start": start[0], "observations": observations, "actions": actions, "weights": weights, "logProbabilities": logs}
    sequences.append({name: value.tolist() for name, value in fields.items()})
objective.backward()


def flat(values: list[torch.Tensor]) -> list[float]:
    """Each weight has a row for each input."""
    return [number for value in values for number in value.t().flatten().tolist()]


data = {"parameters": flat(tensors), "gradient": flat([tensor.grad for tensor in tensors]), "sequences": sequences}
Path(__file__).with_name("gru.json").write_text(json.dumps(data) + "\n")
