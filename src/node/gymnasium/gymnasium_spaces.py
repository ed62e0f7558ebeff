"""Converts Gymnasium's spaces, values and masks to and from the flat rows of gymnasium_host.py."""

import math
from collections.abc import Mapping

import numpy
from gymnasium import spaces

# The longest side of a Box of bytes that is taken for a board, and not for an image.
LARGEST_BOARD = 25


class UsageError(Exception):
    """A failure whose message says what to do, and which needs no traceback."""


def is_composite(space):
    return isinstance(space, (spaces.Dict, spaces.Tuple))


def children(space):
    """Maps the TypeScript name of each part of a Dict or a Tuple to its Python key, in the space's own order."""
    keys = space.keys() if isinstance(space, spaces.Dict) else range(len(space))
    return {str(key): key for key in keys}


def is_text(space):
    """Such as Text, or MiniGrid's mission."""
    return space.dtype is not None and space.dtype.kind == "U"


def text_parts(space, name="observation"):
    """Yields the names of the parts that are left out of an observation."""
    for own, key in children(space).items() if is_composite(space) else ():
        yield from [f"{name}.{own}"] if is_text(space[key]) else text_parts(space[key], f"{name}.{own}")


def has_channels_first(shape):
    """Of three axes, two equal neighbours are the height and the width. Otherwise the channels are the shorter end."""
    return shape[0] != shape[1] and (shape[1] == shape[2] or shape[0] < shape[2])


def describe_cells(space):
    """A Box of three axes as an image, or as a grid if it is not bytes, or is as small as a board."""
    height, width, channels = (*space.shape[1:], space.shape[0]) if has_channels_first(space.shape) else space.shape
    is_image = space.dtype == numpy.uint8 and space.high.max() == 255 and max(height, width) > LARGEST_BOARD
    return {"type": "image" if is_image else "grid", "width": width, "height": height, "channels": channels}


def describe_space(space, is_action, flat=True):
    """Unless `flat`, a Box of three axes becomes a grid or an image."""
    if isinstance(space, spaces.Box) and len(space.shape) == 3 and not flat:
        return describe_cells(space)
    if isinstance(space, spaces.Discrete):
        return {"type": "discrete", "n": int(space.n), "start": int(space.start)}
    if isinstance(space, spaces.Box):
        low, high = (bound.astype(float).ravel().tolist() for bound in (space.low, space.high))
        integer = {"integer": True} if is_action and space.dtype.kind != "f" else {}
        return {"type": "box", "shape": list(space.shape), "low": low, "high": high, **integer}
    if isinstance(space, spaces.MultiDiscrete):
        start = {"start": space.start.ravel().tolist()} if space.start.any() else {}
        return {"type": "multiDiscrete", "counts": space.nvec.ravel().tolist(), **start}
    if isinstance(space, spaces.MultiBinary):
        return {"type": "multiBinary", "n": math.prod(space.shape)}
    if is_composite(space):
        kept = {name: key for name, key in children(space).items() if is_action or not is_text(space[key])}
        parts = {name: describe_space(space[key], is_action, flat) for name, key in kept.items()}
        return {"type": "dict", "spaces": parts}
    raise UsageError(
        f"its space {space} is not supported. Wrap the environment, as with --wrapper module:Class, so that it "
        "uses only Discrete, Box, MultiDiscrete, MultiBinary, Dict and Tuple."
    )


def squeeze_shape(shape):
    """A shape without its axes of length 1, which do not change the order of the entries."""
    return [length for length in shape if length != 1]


class Leaf:
    """A space that is not a Dict or a Tuple, and its columns in a row. In a row, discrete values start at 0, and
    channels come last. An image's columns are among the row's bytes."""

    def __init__(self, whole, part):
        self.space, self.keys, offset = whole, (), part["offset"]
        for name in part["path"]:
            self.keys += (children(self.space)[name],)
            self.space = self.space[self.keys[-1]]
        self.shape = self.space.shape
        self.columns = slice(offset, offset + math.prod(self.shape))
        self.start = numpy.ravel(getattr(self.space, "start", 0))
        self.shifted = bool(self.start.any())
        self.discrete = isinstance(self.space, spaces.Discrete)
        self.is_image = part["type"] == "image"
        self.moves_channels = part["type"] in ("grid", "image") and has_channels_first(self.shape)

    def write(self, observation, row):
        try:
            for key in self.keys:
                observation = observation[key]
        except (LookupError, TypeError):
            raise UsageError(f"there is no observation{list(self.keys)}, but the space has {self.space} there.")
        value = numpy.asarray(observation)
        if value.shape != self.shape and squeeze_shape(value.shape) != squeeze_shape(self.shape):
            raise UsageError(f"the observation{list(self.keys) or ''} has shape {value.shape}, but its space is {self.space}.")
        if self.moves_channels:
            value = value.reshape(self.shape).transpose(1, 2, 0)
        if self.is_image:
            row = row.view(numpy.uint8)
            if value.dtype != numpy.uint8 and (value != value.astype(numpy.uint8)).any():
                raise UsageError(f"the observation{list(self.keys) or ''} has values that are not bytes, but its space is {self.space}.")
        row[self.columns] = value.ravel() - self.start if self.shifted else value.ravel()

    def read(self, row):
        if self.discrete:
            return int(row[self.columns.start]) + int(self.space.start)
        value = row[self.columns] + self.start if self.shifted else row[self.columns]
        if self.space.dtype.kind != "f":
            value = numpy.rint(value)
        return value.astype(self.space.dtype).reshape(self.shape)


def nest_values(space, values, keys=()):
    """Nests the values of a space's leaves, which are given by their keys."""
    if isinstance(space, spaces.Dict):
        return {key: nest_values(part, values, (*keys, key)) for key, part in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(nest_values(part, values, (*keys, key)) for key, part in enumerate(space))
    return values[keys]


def count_categories(space):
    """The length of a space's flat mask."""
    if is_composite(space):
        return sum(count_categories(space[key]) for key in children(space).values())
    if isinstance(space, spaces.MultiBinary):
        return 2 * math.prod(space.shape)
    if isinstance(space, spaces.MultiDiscrete):
        return int(space.nvec.sum())
    return int(space.n) if isinstance(space, spaces.Discrete) else 0


def flatten_mask(space, mask, leaves):
    """Takes a mask as for `space.sample`, or sb3-contrib's flat form. Returns an entry for each choice of each leaf."""
    by_leaf = dict(split_mask(space, mask, ()))
    choices = [choice for leaf in leaves for choice in by_leaf[leaf.keys]]
    flat = numpy.concatenate(choices)
    # As in `space.sample`, a part with no legal choice takes its first. A mask that allows nothing at all is an error.
    if len(choices) > 1 and flat.any():
        start = 0
        for choice in choices:
            if not choice.any():
                flat[start] = 1
            start += len(choice)
    return flat


def split_mask(space, mask, keys):
    """Yields each leaf's keys, with a mask for each of its choices. A part with no mask is unrestricted."""
    if isinstance(space, spaces.Box):
        yield keys, []
    elif is_composite(space):
        for key, part in masks_of_parts(space, mask).items():
            yield from split_mask(space[key], part, (*keys, key))
    else:
        mask = numpy.ones(count_categories(space)) if mask is None else mask
        if isinstance(space, spaces.MultiBinary):
            yield keys, multi_binary_masks(space, numpy.asarray(mask))
        else:
            yield keys, choice_masks(space, space.n if isinstance(space, spaces.Discrete) else space.nvec, mask)


def is_flat(mask):
    if isinstance(mask, numpy.ndarray) and mask.dtype != object:
        return mask.ndim == 1
    return isinstance(mask, (list, tuple)) and all(numpy.isscalar(entry) for entry in mask)


def split_flat_mask(space, mask, lengths):
    if len(mask) != sum(lengths):
        raise UsageError(f"the mask has {len(mask)} entries, but {space} has {sum(lengths)} choices.")
    flat, pieces = numpy.asarray(mask), []
    for length in lengths:
        pieces.append(flat[:length])
        flat = flat[length:]
    return pieces


def mask_mismatch(space, mask):
    return UsageError(f"the mask {mask!r:.100} does not fit {space}. Give what space.sample(mask=...) takes, or one flat array.")


def masks_of_parts(space, mask):
    keys = list(children(space).values())
    if mask is None:
        return dict.fromkeys(keys)
    if isinstance(mask, Mapping):
        if not set(mask) <= set(keys):
            raise mask_mismatch(space, mask)
        return {key: mask.get(key) for key in keys}
    if is_flat(mask):
        return dict(zip(keys, split_flat_mask(space, mask, [count_categories(space[key]) for key in keys])))
    if isinstance(space, spaces.Dict) or numpy.isscalar(mask) or len(mask) != len(keys):
        raise mask_mismatch(space, mask)
    return dict(zip(keys, mask))


def choice_masks(space, counts, mask):
    """Follows the nesting of `counts`, so that the choices come in row-major order."""
    if is_flat(mask):
        return split_flat_mask(space, mask, counts.ravel().tolist())
    if counts.ndim == 0:
        return split_flat_mask(space, numpy.ravel(mask), [counts.item()])  # such as a board, with an action for each cell
    if not isinstance(mask, (list, tuple, numpy.ndarray)) or len(mask) != len(counts):
        raise mask_mismatch(space, mask)
    return [choice for count, part in zip(counts, mask) for choice in choice_masks(space, count, part)]


def multi_binary_masks(space, mask):
    """Returns a pair for each entry of a MultiBinary: whether it may be 0, and whether it may be 1."""
    size = math.prod(space.shape)
    if mask.shape in ((2 * size,), (*space.shape, 2)):
        return mask.reshape(size, 2)
    if squeeze_shape(mask.shape) not in (squeeze_shape(space.shape), [size]):
        raise mask_mismatch(space, mask)
    mask = mask.ravel()
    if mask.dtype == bool:
        return numpy.stack([numpy.ones_like(mask), mask], axis=1)
    if mask.dtype.kind in "iu" and 0 <= mask.min() and mask.max() <= 2:
        return numpy.stack([mask != 1, mask != 0], axis=1)
    raise UsageError(
        f"the mask {mask!r:.100} is ambiguous for {space}. Give booleans, where True allows a switch to be on, "
        "or integers, where 0 forces it off, 1 forces it on and 2 leaves it free."
    )
