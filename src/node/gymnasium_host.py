"""Runs copies of a Gymnasium environment for policygrad. Its one argument is JSON: see gymnasium.ts.

Messages go over descriptor 3, so an environment may print what it likes. All is little-endian.

    request: u32 count, then that many float64, in rows of [call, copy, the seed or the action...]
    answer:  u32 length, u32 count, that much JSON, then that many float64, in rows of
             [reward, terminated, truncated, the observation..., the mask...]

An empty request asks for the environment's description. Descriptor 4 is a file of two int32: the row in hand (-1
for none) and a count of the calls. It tells the other side which copy is to blame for a hang or a crash.
"""

import json
import math
import mmap
import os
import re
import signal
import struct
import sys
import threading
import traceback

CREATE, RESET, STEP, CLOSE = range(4)
RESET_FIELDS = "observation", "info"
STEP_FIELDS = "observation", "reward", "terminated", "truncated", "info"


class Advice(Exception):
    """A failure whose message says what to do, and which needs no traceback."""


def import_gymnasium(folder):
    global gymnasium, numpy, spaces
    sys.path[:1] = [folder, os.getcwd()]  # for gym:module:Id
    try:
        import gymnasium
        import numpy
        from gymnasium import spaces
    except ImportError as error:
        raise Advice(
            f"{sys.executable} has no Gymnasium ({error}). Run `pip install gymnasium`, "
            "or name another Python with --python PATH."
        )


def make(assignment):
    try:
        # Every result is checked on the other side.
        return gymnasium.make(assignment["id"], **{"disable_env_checker": True, **assignment["options"]})
    except gymnasium.error.DependencyNotInstalled as error:
        raise Advice(str(error))
    except (gymnasium.error.UnregisteredEnv, gymnasium.error.DeprecatedEnv) as error:
        raise Advice(f"{error} For an environment of your own, write gym:module:Id, where importing the module registers it.")


def unpack(result, *fields):
    if not isinstance(result, (tuple, list)) or len(result) != len(fields) or not isinstance(result[-1], dict):
        raise Advice(f"the call gave {result!r:.100}, but it must return ({', '.join(fields)}), where info is a dict.")
    return result


def step(env, action):
    try:
        return unpack(env.step(action), *STEP_FIELDS)
    except ValueError as error:
        # Gymnasium's own wrappers unpack the result before we see it.
        culprit = traceback.extract_tb(error.__traceback__)[-1].filename
        if "values to unpack" in str(error) and culprit.startswith(os.path.dirname(gymnasium.__file__)):
            raise Advice(f"it must return ({', '.join(STEP_FIELDS)}): {error}.")
        raise


def children(space):
    """A Dict's or a Tuple's parts, by the keys that they have on the other side."""
    keys = space.keys() if isinstance(space, spaces.Dict) else range(len(space))
    return {str(key): key for key in keys}


def describe_space(space):
    if isinstance(space, spaces.Discrete):
        return {"type": "discrete", "n": int(space.n), "start": int(space.start)}
    if isinstance(space, spaces.Box):
        low, high = (bound.astype(float).ravel().tolist() for bound in (space.low, space.high))
        return {"type": "box", "shape": list(space.shape), "low": low, "high": high}
    if isinstance(space, spaces.MultiDiscrete):
        return {"type": "multiDiscrete", "counts": space.nvec.ravel().tolist()}
    if isinstance(space, spaces.MultiBinary):
        return {"type": "multiBinary", "n": math.prod(space.shape)}
    if isinstance(space, (spaces.Dict, spaces.Tuple)):
        return {"type": "dict", "spaces": {name: describe_space(space[key]) for name, key in children(space).items()}}
    raise Advice(
        f"its space {space} is not supported. Wrap the environment so that it uses only "
        "Discrete, Box, MultiDiscrete, MultiBinary, Dict and Tuple."
    )


def mask_method(env):
    try:
        return env.get_wrapper_attr("action_masks")
    except AttributeError:
        return None


def describe(assignment):
    env = make(assignment)
    description = {"observationSpace": describe_space(env.observation_space), "actionSpace": describe_space(env.action_space)}
    if env.spec and env.spec.max_episode_steps:
        description["maxSteps"] = env.spec.max_episode_steps
    _, info = unpack(env.reset(seed=0), *RESET_FIELDS)
    description["masked"] = "action_mask" in info or mask_method(env) is not None
    env.close()
    return description


class Leaf:
    """A space that holds no other, and its place in a row. Choices are counted from 0 there."""

    def __init__(self, whole, names, offset):
        self.space, self.keys = whole, []
        for name in names:
            self.keys.append(children(self.space)[name])
            self.space = self.space[self.keys[-1]]
        self.size = math.prod(self.space.shape)
        self.place = slice(offset, offset + self.size)
        self.start = numpy.ravel(getattr(self.space, "start", 0))
        self.shifted = bool(self.start.any())
        self.discrete = isinstance(self.space, spaces.Discrete)

    def pick(self, value):
        for key in self.keys:
            value = value[key]
        return value

    def write(self, whole, row):
        value = numpy.asarray(self.pick(whole))
        if value.size != self.size:
            raise Advice(f"the observation{self.keys or ''} has shape {value.shape}, but its space is {self.space}.")
        row[self.place] = value.ravel() - self.start if self.shifted else value.ravel()

    def read(self, row):
        if self.discrete:
            return int(row[self.place.start]) + int(self.space.start)
        value = row[self.place] + self.start if self.shifted else row[self.place]
        if self.space.dtype.kind != "f":
            value = numpy.rint(value)
        return value.astype(self.space.dtype).reshape(self.space.shape)

    def mask(self, whole):
        """Gymnasium's masks for sampling, or sb3-contrib's flat ones. A part with no mask is unrestricted."""
        if isinstance(self.space, spaces.Box):
            return []
        mask = whole
        for key in self.keys:
            mask = mask.get(key) if isinstance(mask, dict) else mask and mask[key]
        if mask is None:
            return [1] * count_categories(self.space)
        flat = numpy.hstack(mask).ravel() if isinstance(mask, (tuple, list)) else numpy.ravel(mask)
        if isinstance(self.space, spaces.MultiBinary) and flat.size == self.size:
            return numpy.stack([flat != 1, flat != 0], axis=1).ravel()  # 0 or 1 forces a switch, and 2 frees it
        if flat.size != count_categories(self.space):
            raise Advice(f"the mask has {flat.size} entries, but {self.space} has {count_categories(self.space)} choices.")
        return flat


def count_categories(space):
    if isinstance(space, spaces.MultiBinary):
        return 2 * math.prod(space.shape)
    return int(numpy.sum(getattr(space, "nvec", getattr(space, "n", 0))))


def lay_out(space, order, offset):
    leaves = []
    for names in order:
        leaves.append(Leaf(space, names, offset))
        offset = leaves[-1].place.stop
    return leaves


def assemble(space, values, keys=()):
    if isinstance(space, spaces.Dict):
        return {key: assemble(part, values, (*keys, key)) for key, part in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(assemble(part, values, (*keys, key)) for key, part in enumerate(space))
    return values[keys]


class Host:
    def __init__(self, assignment, turn):
        self.assignment, self.turn = assignment, turn
        self.envs, self.mask_methods = {}, {}
        self.width = 0

    def create(self, copy):
        env = self.envs[copy] = make(self.assignment)
        self.mask_methods[copy] = mask_method(env)
        self.action_space = env.action_space
        self.observations = lay_out(env.observation_space, self.assignment["observationOrder"], 3)
        self.actions = lay_out(env.action_space, self.assignment["actionOrder"], 2)
        self.mask_start = self.observations[-1].place.stop
        categories = sum(count_categories(leaf.space) for leaf in self.actions)
        self.width = self.mask_start + (categories if self.assignment["masked"] else 0)

    def action(self, row):
        if not self.actions[0].keys:
            return self.actions[0].read(row)
        return assemble(self.action_space, {tuple(leaf.keys): leaf.read(row) for leaf in self.actions})

    def mask(self, copy, info):
        if self.mask_methods[copy] is None and "action_mask" not in info:
            raise Advice('info has no "action_mask", though the first reset gave one. Give it at every step.')
        whole = self.mask_methods[copy]() if self.mask_methods[copy] else info["action_mask"]
        return numpy.concatenate([leaf.mask(whole) for leaf in self.actions])

    def serve(self, numbers):
        requests = numpy.frombuffer(numbers).reshape(-1, self.assignment["requestWidth"])
        answers = numpy.zeros((len(requests), self.width))
        metrics = {}
        for index, (call, copy) in enumerate(requests[:, :2].tolist()):
            self.turn[0] = index
            self.turn[1] = (self.turn[1] + 1) % 2**31
            ended = False
            if call == STEP:
                observation, reward, terminated, truncated, info = step(self.envs[copy], self.action(requests[index]))
                answer = answers[index]
                answer[0] = reward if isinstance(reward, float) else read_reward(reward)
                ended = terminated or truncated
                if ended:
                    answer[1:3] = bool(terminated), bool(truncated)
                    metrics[index] = numbers_in(info)
            elif call == RESET:
                observation, info = unpack(self.envs[copy].reset(seed=int(requests[index, 2])), *RESET_FIELDS)
                answer = answers[index]
            else:
                self.create(copy) if call == CREATE else self.envs.pop(copy).close()
                continue
            for leaf in self.observations:
                leaf.write(observation, answer)
            if self.assignment["masked"] and not ended:
                answer[self.mask_start :] = self.mask(copy, info)
        return {"metrics": metrics}, answers.tobytes()


def read_reward(reward):
    value = numpy.asarray(reward)
    if value.size != 1 or value.dtype.kind not in "biuf":
        raise Advice(f"the reward is {reward!r}, but it must be a number.")
    return value.item()


def numbers_in(info):
    scalars = (bool, int, float, numpy.bool_, numpy.integer, numpy.floating)
    return {str(key): float(value) for key, value in info.items() if isinstance(value, scalars) and math.isfinite(value)}


def end_with_parent():
    """Standard input closes when the parent ends, however it ends."""
    while os.read(0, 1):
        pass
    os._exit(1)


def main():
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is the parent's to handle
    threading.Thread(target=end_with_parent, daemon=True).start()
    incoming, outgoing = os.fdopen(3, "rb"), os.fdopen(os.dup(3), "wb")
    turn = memoryview(mmap.mmap(4, 8)).cast("i")
    assignment = json.loads(sys.argv[1])
    host = None
    while size := incoming.read(4):
        numbers = incoming.read(8 * struct.unpack("<I", size)[0])
        try:
            if not numbers:
                turn[0] = 0
            if host is None:
                import_gymnasium(assignment["folder"])
                host = Host(assignment, turn)
            head, answers = host.serve(numbers) if numbers else (describe(assignment), b"")
        except Exception as error:
            failure = {"row": turn[0], "message": str(error)}
            if not isinstance(error, Advice):
                failure.update(message=f"{type(error).__name__}: {error}", traceback=traceback.format_exc().rstrip())
            head, answers = {"failure": failure}, b""
        turn[0] = -1
        text = json.dumps(head)
        if "observationSpace" in head:
            text = re.sub(r'("(?:\\.|[^"\\])*")|Infinity', lambda found: found[1] or "1e999", text)
        outgoing.write(struct.pack("<II", len(text), len(answers) // 8) + text.encode() + answers)
        outgoing.flush()


if __name__ == "__main__":
    main()
