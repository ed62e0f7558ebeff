"""Writes encoders.json: a policy's log-probabilities and their gradient through PyTorch, in float64. See README.md."""

import json
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

torch.set_default_dtype(torch.float64)
torch.manual_seed(1)
parameters: list[Tensor] = []


def parameter(*shape: int) -> Tensor:
    """Declared in the order of θ. Multiples of 1/64 keep the file short."""
    spread = 64 * (1.5 / torch.tensor(shape[:-1]).prod().sqrt() if len(shape) > 1 else 0.3)
    parameters.append(((spread * torch.randn(shape)).round() / 64).requires_grad_())
    return parameters[-1]


def dense(inputs: int, outputs: int, bias: bool = True):
    weight, added = parameter(inputs, outputs), parameter(outputs) if bias else 0
    return lambda x: x @ weight + added


def convolution(inputs: int, outputs: int, size: int, stride: int, padding: int, bias: bool = True, frames: int = 1):
    """On [channels, height, width]. An image's frames are stacked as channels."""
    weight, added = parameter(size, frames, size, inputs, outputs), parameter(outputs) if bias else None

    def apply(x: Tensor) -> Tensor:
        after = [(-(-side // stride) - 1) * stride + size - padding - side for side in x.shape[1:]]
        padded = functional.pad(x, [padding, after[1], padding, after[0]])
        return functional.conv2d(padded, weight.permute(4, 1, 3, 0, 2).flatten(1, 2), added, stride)

    return apply


# The parts of the observation, in the order of their keys: map, rocks, screen. `gold` is the context.
map_context, map_first, map_second = dense(1, 4), convolution(3, 4, 3, 1, 1, bias=False), convolution(4, 4, 3, 1, 1)
rocks_context, rocks_shift, rocks_first = dense(1, 2), dense(2, 2, bias=False), dense(2, 8)
project, mix = dense(8, 96), dense(40, 8)
screen_layers = [convolution(3, 4, 4, 2, 1, frames=2), convolution(4, 8, 3, 2, 1), convolution(8, 8, 3, 2, 1)]
hidden, last = dense(8 + 48 + 16 + 8 * 3 * 4 + 1, 6), dense(6, 2 * 4 + 8 + 3)


def logits_of(seen: dict, earlier: Tensor) -> list[Tensor]:
    gold = torch.tensor(seen["gold"])
    cells = functional.one_hot(torch.tensor(seen["map"]), 3).double().view(3, 4, 3).permute(2, 0, 1)
    cells = (map_first(cells) + map_context(gold)[:, None, None]).relu()
    cells = map_second(cells).relu().flatten(1).t()

    rocks = rocks_first(rocks_shift(torch.tensor(seen["rocks"]).view(-1, 2)) + rocks_context(gold)).relu()
    heads = project(rocks).view(len(rocks), 3, 2, 16).permute(1, 2, 0, 3)
    found = functional.scaled_dot_product_attention(*heads).permute(1, 0, 2).flatten(1)
    rocks = mix(torch.cat([rocks, found], 1)).relu()
    padded = functional.pad(rocks, [0, 0, 0, 5 - len(rocks)])

    screen = (torch.stack([earlier, torch.tensor(seen["screen"])]) / 255).view(2, 17, 29, 3).permute(0, 3, 1, 2).flatten(0, 1)
    for layer in screen_layers:
        screen = layer(screen).relu()
    flat = screen.permute(1, 2, 0).flatten()
    features = [cells.amax(0), cells.mean(0), cells.flatten(), padded.amax(0), padded.mean(0), flat * (64 / len(flat)) ** 0.5, gold]
    build, zap, move = last(hidden(torch.cat(features)).tanh()).split([8, 8, 3])
    return [(cells @ build.view(2, 4).t()).flatten() / 2, move, rocks @ zap / 8**0.5]


observations, actions, logs, earlier = [], [], [], torch.zeros(17 * 29 * 3)
for length in [3, 0, 5, 1, 2]:
    seen = {
        "gold": torch.randn(1).tolist(),
        "map": torch.randint(3, (12,)).tolist(),
        "rocks": torch.randn(length, 2).tolist(),
        "screen": torch.randint(256, earlier.shape).tolist(),
    }
    parts = dict(zip(["build", "move", "zap"], logits_of(seen, earlier)))
    chosen = {name: int(torch.randint(len(logits), ())) if len(logits) else -1 for name, logits in parts.items()}
    logs.append(sum(logits.log_softmax(0)[chosen[name]] for name, logits in parts.items() if len(logits)))
    observations.append(seen)
    actions.append(chosen)
    earlier = torch.tensor(seen["screen"]).double()
# Small weights keep the gradient near 1, where float32 resolves the absolute tolerance of the test.
weights = torch.randn(len(logs)) / 32
(weights * torch.stack(logs)).sum().backward()

data = {
    "parameters": [number for one in parameters for number in one.flatten().tolist()],
    "gradient": [round(number, 7) for one in parameters for number in one.grad.flatten().tolist()],
    "episode": {"observations": observations, "actions": actions},
    "weights": weights.tolist(),
    "logProbabilities": torch.stack(logs).tolist(),
}
Path(__file__).with_name("encoders.json").write_text(json.dumps(data, separators=(",", ":")) + "\n")
