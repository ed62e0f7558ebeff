"""PPO in plain JAX, with policygrad's networks for a grid, an image and a list. See README.md."""

import os

from scenes import ACTIONS, ARGS, SCENES, SETTINGS, SPACE, convolutions, feature_count, random_scenes, report

os.environ["JAX_PLATFORMS"] = "cpu"
os.environ["XLA_FLAGS"] = f"--xla_force_host_platform_device_count={ARGS.cores}"

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.flatten_util import ravel_pytree

s, rng = SETTINGS, np.random.default_rng(1)
# Each core owns an equal share of the environments and of every minibatch.
ENVS, SHARE = s["envs"] // ARGS.cores, s["minibatchSize"] // ARGS.cores
bank, bank_lengths = map(jnp.asarray, random_scenes())


def layer(*shape: int) -> tuple[Array, Array]:
    return jnp.float32(rng.normal(size=shape) / np.sqrt(np.prod(shape[:-1]))), jnp.zeros(shape[-1])


def dense_layers(widths: list[int]) -> list[tuple[Array, Array]]:
    return [layer(*pair) for pair in zip(widths, widths[1:])]


WIDTHS = [SPACE.get("features"), *s.get("entityHidden", [])]
start, unflatten = ravel_pytree({
    "encoder": [layer(size, size, inputs, outputs) for inputs, outputs, size, _, _ in convolutions()] + dense_layers(WIDTHS),
    "actor": dense_layers([feature_count(), *s["hidden"], WIDTHS[-1] or ACTIONS]),
    "critic": dense_layers([feature_count(), *s["hidden"], 1]),
})


def head(layers: list, x: Array) -> Array:
    for weight, bias in layers[:-1]:
        x = jnp.tanh(x @ weight + bias)
    return x @ layers[-1][0] + layers[-1][1]


def forward(flat: Array, x: Array, lengths: Array) -> tuple[Array, Array]:
    params = unflatten(flat)
    if ARGS.workload == "entities":
        present = jnp.arange(SPACE["max"]) < lengths[:, None]
        for weight, bias in params["encoder"]:
            x = jax.nn.relu(x @ weight + bias)
        x *= present[..., None]
        features = jnp.concatenate([x.max(1), x.mean(1)], 1)
        logits = jnp.where(present, jnp.einsum("bif,bf->bi", x, head(params["actor"], features)) / 8, -1e9)
    else:
        x = x if ARGS.workload == "grid" else x / 255
        for (weight, bias), (*_, stride, padding) in zip(params["encoder"], convolutions()):
            form = ("NHWC", "HWIO", "NHWC")
            x = jax.nn.relu(lax.conv_general_dilated(x, weight, [stride] * 2, [(padding, padding)] * 2, dimension_numbers=form) + bias)
        pooled = [x.max((1, 2)), x.mean((1, 2))] if ARGS.workload == "grid" else []
        features = jnp.concatenate([*pooled, x.reshape(len(x), -1) / 5], 1)
        logits = head(params["actor"], features)
    return jax.nn.log_softmax(logits), head(params["critic"], features)[:, 0]


def log_of(logs: Array, actions: Array) -> Array:
    return jnp.take_along_axis(logs, actions[:, None], 1)[:, 0]


def loss(flat: Array, scene: Array, length: Array, action: Array, old_log: Array, advantage: Array, target: Array) -> Array:
    logs, value = forward(flat, scene, length)
    ratio = jnp.exp(log_of(logs, action) - old_log)
    advantage = (advantage - advantage.mean()) / (advantage.std() + 1e-8)
    gain = jnp.minimum(ratio * advantage, jnp.clip(ratio, 1 - s["clipRange"], 1 + s["clipRange"]) * advantage)
    return jnp.mean(s["valueCoefficient"] * (value - target) ** 2 - gain + s["entropyCoefficient"] * (jnp.exp(logs) * logs).sum(1))


def collect(flat: Array, key: Array) -> list[Array]:
    def act(key: Array) -> tuple:
        shown = jax.random.randint(key, (ENVS,), 0, SCENES)
        logs, values = forward(flat, bank[shown], bank_lengths[shown])
        actions = jax.random.categorical(jax.random.fold_in(key, 1), logs)
        return bank[shown], bank_lengths[shown], actions, log_of(logs, actions), values

    *columns, values = lax.map(act, jax.random.split(key, s["rolloutSteps"] + 1))
    errors = jax.random.uniform(key, values[1:].shape) + s["gamma"] * values[1:] - values[:-1]
    _, advantages = lax.scan(lambda later, error: (error + s["gamma"] * s["lambda"] * later,) * 2, jnp.zeros(ENVS), errors, reverse=True)
    return [one[: s["rolloutSteps"]].reshape(-1, *one.shape[2:]) for one in (*columns, advantages, advantages + values[:-1])]


def adam_step(learner: tuple, minibatch: list[Array]) -> tuple:
    flat, first, second, count = learner
    grad = lax.pmean(jax.grad(loss)(flat, *minibatch), "core")
    grad *= jnp.minimum(1, s["maxGradientNorm"] / (jnp.sqrt(grad @ grad) + 1e-6))
    first, second, count = 0.9 * first + 0.1 * grad, 0.999 * second + 0.001 * grad**2, count + 1
    step = s["learningRate"] / (1 - 0.9**count) * first / (jnp.sqrt(second / (1 - 0.999**count)) + 1e-5)
    return flat - step, first, second, count


# Each minibatch is a call of its own, which takes little time beside its arithmetic.
collect_on_cores = jax.pmap(lambda flat, seed: collect(flat, jax.random.key(seed)))
step_on_cores = jax.pmap(lambda learner, columns, picked: adam_step(learner, [one[picked] for one in columns]), "core")
learner = jax.tree.map(lambda one: np.stack([one] * ARGS.cores), (start, 0 * start, 0 * start, np.float32(0)))


def iterate() -> None:
    global learner
    columns = collect_on_cores(learner[0], rng.integers(2**31, size=ARGS.cores))
    for _ in range(s["epochs"]):
        for picked in rng.permutation(ENVS * s["rolloutSteps"]).reshape(-1, SHARE):
            learner = jax.block_until_ready(step_on_cores(learner, columns, np.stack([picked] * ARGS.cores)))


report(iterate)
