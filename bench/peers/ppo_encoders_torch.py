"""PPO in plain PyTorch, with policygrad's networks for a grid, an image and a list. See README.md."""

from scenes import ACTIONS, ARGS, SCENES, SETTINGS, SPACE, convolutions, feature_count, random_scenes, report

import torch
from torch import Tensor, nn

torch.set_num_threads(ARGS.cores)


def head(outputs: int) -> nn.Module:
    first, second = SETTINGS["hidden"]
    return nn.Sequential(nn.Linear(feature_count(), first), nn.Tanh(), nn.Linear(first, second), nn.Tanh(), nn.Linear(second, outputs))


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        widths = [SPACE.get("features"), *SETTINGS.get("entityHidden", [])]
        layers = [nn.Conv2d(*shape) for shape in convolutions()] + [nn.Linear(*pair) for pair in zip(widths, widths[1:])]
        self.encoder = nn.Sequential(*(one for layer in layers for one in (layer, nn.ReLU(inplace=True))))
        self.actor, self.critic = head(widths[-1] or ACTIONS), head(1)

    def forward(self, scenes: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        if ARGS.workload == "entities":
            present = torch.arange(SPACE["max"]) < lengths[:, None]
            items = self.encoder(scenes) * present[..., None]
            features = torch.cat([items.amax(1), items.mean(1)], 1)
            logits = ((items @ self.actor(features)[..., None])[..., 0] / 8).masked_fill(~present, -1e9)
        else:
            # The channels stay last in memory, which oneDNN prefers.
            cells = self.encoder((scenes if ARGS.workload == "grid" else scenes / 255).permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
            pooled = [cells.amax((1, 2)), cells.mean((1, 2))] if ARGS.workload == "grid" else []
            features = torch.cat([*pooled, cells.flatten(1) / 5], 1)
            logits = self.actor(features)
        return logits.log_softmax(1), self.critic(features)[:, 0]


network = Network().to(memory_format=torch.channels_last)
optimizer = torch.optim.Adam(network.parameters(), SETTINGS["learningRate"], eps=1e-5, fused=True)
bank, bank_lengths = map(torch.from_numpy, random_scenes())


def iterate() -> None:
    s, rows = SETTINGS, []
    with torch.no_grad():
        for _ in range(s["rolloutSteps"] + 1):
            shown = torch.randint(SCENES, (s["envs"],))
            logs, values = network(bank[shown], bank_lengths[shown])
            actions = torch.multinomial(logs.exp(), 1)
            rows.append((bank[shown], bank_lengths[shown], actions, logs.gather(1, actions)[:, 0], values))
    scenes, lengths, actions, old_logs, values = map(torch.stack, zip(*rows))
    advantages = torch.rand(values[1:].shape) + s["gamma"] * values[1:] - values[:-1]
    for step in reversed(range(s["rolloutSteps"] - 1)):
        advantages[step] += s["gamma"] * s["lambda"] * advantages[step + 1]
    columns = [one[: s["rolloutSteps"]].flatten(0, 1) for one in (scenes, lengths, actions, old_logs, advantages, advantages + values[:-1])]
    for _ in range(s["epochs"]):
        for picked in torch.randperm(len(columns[0])).split(s["minibatchSize"]):
            scene, length, action, old_log, advantage, target = (column[picked] for column in columns)
            logs, value = network(scene, length)
            ratio = (logs.gather(1, action)[:, 0] - old_log).exp()
            advantage = (advantage - advantage.mean()) / (advantage.std() + 1e-8)
            gain = torch.minimum(ratio * advantage, ratio.clamp(1 - s["clipRange"], 1 + s["clipRange"]) * advantage)
            entropy = -(logs.exp() * logs).sum(1)
            optimizer.zero_grad()
            (s["valueCoefficient"] * (value - target) ** 2 - gain - s["entropyCoefficient"] * entropy).mean().backward()
            nn.utils.clip_grad_norm_(network.parameters(), s["maxGradientNorm"], foreach=True)
            optimizer.step()


report(iterate)
