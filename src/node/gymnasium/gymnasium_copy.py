"""One copy of a Gymnasium environment, for gymnasium_host.py: how it is made, seeded and stepped."""

import functools
import importlib
import math
import os
import random
import sys
import sysconfig
import traceback
from pathlib import Path

import gymnasium
import numpy
from gymnasium import spaces
from gymnasium_spaces import UsageError, count_categories, describe_space, text_parts

RESET_FIELDS = "observation", "info"
STEP_FIELDS = "observation", "reward", "terminated", "truncated", "info"
SCALARS = int, float, numpy.bool_, numpy.integer, numpy.floating
OWN_MODULES = frozenset(sys.modules)


class Copy:
    """Each copy keeps its own state of the global random generators, so that copies in one process are independent."""

    def __init__(self):
        self.env = None
        self.seeded = False
        self.bit_generator = numpy.random.MT19937(0)
        self.random_state = None

    def make(self, config, index, seed):
        """Makes and wraps the environment. If a wrapper fails, `close` still closes the inner environment."""
        os.environ["POLICYGRAD_INDEX"] = str(index)
        numpy.random.set_bit_generator(self.bit_generator)
        # A module is imported once in each process, so random draws during the import must not depend on the copy.
        seed_global_streams(0)
        module, _, _ = config["id"].rpartition(":")
        if module:
            importlib.import_module(module)
        wrappers = [find_wrapper(name) for name in config["wrappers"]]
        seed_global_streams(seed)
        self.env = make_registered(config["id"], from_json(config["options"]))
        for name, wrapper in zip(config["wrappers"], wrappers):
            wrapped = wrapper(self.env)
            if not isinstance(wrapped, gymnasium.Env):
                raise UsageError(f"the wrapper {name} gave {wrapped!r:.100}, but it must return an environment.")
            self.env = wrapped
        self.mask_method = find_mask_method(self.env)
        self.seeds_once = seeds_once(self.env.unwrapped)
        if uses_random_module():
            self.random_state = random.getstate()

    def call(self, method, *arguments):
        numpy.random.set_bit_generator(self.bit_generator)
        if self.random_state is None:
            return method(*arguments)
        random.setstate(self.random_state)
        result = method(*arguments)
        self.random_state = random.getstate()
        return result

    def reset(self, seed):
        seed_global_streams(seed)
        # An environment may draw with `space.sample()`. Each space gets a stream that is unrelated to the others.
        layers = self.env.unwrapped, self.env
        distinct = {id(space): space for env in layers for space in (env.action_space, env.observation_space)}
        for offset, space in enumerate(distinct.values(), 1):
            space.seed(seed + offset)
        result = self.env.reset(seed=None if self.seeds_once and self.seeded else seed)
        self.seeded = True
        return unpack(result, RESET_FIELDS)

    def step(self, action):
        try:
            return unpack(self.env.step(action), STEP_FIELDS)
        except ValueError as error:
            # Gymnasium's own wrappers unpack the result before we see it.
            filename = traceback.extract_tb(error.__traceback__)[-1].filename
            if "values to unpack" in str(error) and filename.startswith(os.path.dirname(gymnasium.__file__)):
                raise UsageError(f"it must return ({', '.join(STEP_FIELDS)}): {error}.")
            raise

    def mask(self, source, observation, info):
        if source == "method":
            return self.call(self.mask_method)
        if source == "observation":
            mask, space = observation["action_mask"], self.env.observation_space["action_mask"]
            # In a mask space of zeros and ones, 1 means allowed. Gymnasium's 1 for "forced on" needs a 2 for "free".
            binary = isinstance(space, spaces.MultiBinary) or (isinstance(space, spaces.Box) and space.high.max() == 1)
            return numpy.asarray(mask, bool) if binary else mask
        if "action_mask" not in info:
            raise UsageError('info has no "action_mask", though the first reset gave one. Give it at every step.')
        return info["action_mask"]

    def describe(self, flat):
        env = self.env
        refuse_running_statistics(env)
        description = {
            "observationSpace": describe_space(env.observation_space, False, flat),
            "leftOut": list(text_parts(env.observation_space)),
            "actionSpace": describe_space(env.action_space, True),
            "seedsOnce": self.seeds_once,
        }
        if env.spec and env.spec.max_episode_steps:
            description["maxSteps"] = env.spec.max_episode_steps
        _, info = self.reset(0)
        sources = {
            "method": self.mask_method is not None,
            "info": "action_mask" in info,
            "observation": isinstance(env.observation_space, spaces.Dict) and "action_mask" in env.observation_space.spaces,
        }
        if count_categories(env.action_space) > 0:
            description["maskSource"] = next((source for source, found in sources.items() if found), None)
        return {**description, "sourceFiles": source_files()}

    def close(self):
        if self.env is not None:
            self.env.close()


def from_json(value):
    """Restores floats and tuples, which JSON cannot tell from integers and lists."""
    if isinstance(value, list):
        return [from_json(item) for item in value]
    if not isinstance(value, dict):
        return value
    if value.keys() == {"$float"}:
        return float(value["$float"])
    if value.keys() == {"$tuple"}:
        return tuple(from_json(value["$tuple"]))
    return {key: from_json(item) for key, item in value.items()}


def make_registered(name, options):
    try:
        # Every result is checked in TypeScript.
        return gymnasium.make(name, **{"disable_env_checker": True, **options})
    except gymnasium.error.DependencyNotInstalled as error:
        raise UsageError(str(error))
    except (gymnasium.error.UnregisteredEnv, gymnasium.error.DeprecatedEnv) as error:
        raise UsageError(f"{error} For an environment from another package or of your own, write gym:module:Id, where importing the module registers it.")


def find_wrapper(name):
    module, attribute = name.split(":")
    wrapper = getattr(importlib.import_module(module), attribute, None)
    if not callable(wrapper):
        raise UsageError(f"the wrapper {name} is not there: the module {module} has no class or function {attribute}.")
    return wrapper


def find_mask_method(env):
    try:
        return env.get_wrapper_attr("action_masks")
    except AttributeError:
        return None


def refuse_running_statistics(env):
    """Rejects normalising wrappers. Those of Gymnasium and Stable-Baselines3, and their imitations, hold a RunningMeanStd."""
    while isinstance(env, gymnasium.Wrapper):
        normalizes = any(type(value).__name__ == "RunningMeanStd" for value in vars(env).values())
        if normalizes and getattr(env, "update_running_mean", True):
            raise UsageError(
                f"its wrapper {type(env).__name__} keeps running statistics that are not saved with the policy, so "
                "eval and exports would not match training. Remove it: policygrad normalises observations and returns itself."
            )
        env = env.env


def seeds_once(env):
    """Whether to seed only the first reset. ALE reloads its ROM at each seeded reset, which costs hundreds of steps."""
    is_ale = any(base.__module__.startswith("ale_py.") for base in type(env).__mro__)
    return bool(env.metadata.get("seed_once", is_ale))


def seed_global_streams(seed):
    random.seed(seed)
    numpy.random.seed(seed)
    if "torch" in sys.modules:
        sys.modules["torch"].manual_seed(seed)


def imported_modules():
    """The modules that making the environment imported, outside the standard library, with their paths."""
    library = Path(sysconfig.get_path("stdlib")).resolve()
    for name, module in list(sys.modules.items()):
        # Reading an attribute would run a lazy module's code.
        members = getattr(module, "__dict__", {})
        if name in OWN_MODULES or not isinstance(members.get("__file__"), str):
            continue
        path = Path(members["__file__"]).resolve()
        if is_installed(path) or library not in path.parents:
            yield members, path


def is_installed(path):
    return "site-packages" in path.parts or "dist-packages" in path.parts


def source_files():
    paths = {path for _, path in imported_modules() if path.suffix == ".py" and path.is_file() and not is_installed(path)}
    return sorted(map(str, paths))


@functools.cache
def uses_random_module():
    """Whether any module imports `random`. Swapping its state costs as much as a simple step, so it is skipped otherwise."""
    own = {id(random), *(id(getattr(random, name)) for name in random.__all__ if name.islower())}
    return any(id(value) in own for members, _ in imported_modules() for value in list(members.values()))


def unpack(result, fields):
    if not isinstance(result, (tuple, list)) or len(result) != len(fields) or not isinstance(result[-1], dict):
        raise UsageError(f"the call gave {result!r:.100}, but it must return ({', '.join(fields)}), where info is a dict.")
    return result


def read_reward(reward):
    value = numpy.asarray(reward)
    if value.size != 1 or value.dtype.kind not in "biuf":
        raise UsageError(f"the reward is {reward!r}, but it must be a number.")
    return value.item()


def numbers_in(info, prefix=""):
    """The finite numbers of a step's info. Those in a nested dict have names such as terms.speed."""
    numbers = {}
    for key, value in info.items():
        if isinstance(value, numpy.ndarray) and value.size == 1:
            value = value.item()
        if isinstance(value, SCALARS) and math.isfinite(value):
            numbers[f"{prefix}{key}"] = float(value)
        elif isinstance(value, dict) and key != "action_mask":
            numbers.update(numbers_in(value, f"{prefix}{key}."))
    return numbers
