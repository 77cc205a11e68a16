"""Codecs that define the stored format, so that a stored name stays the same when its attribute is renamed."""

from collections.abc import Callable
from typing import Any, NamedTuple


class Codec(NamedTuple):
    """Converts an object to and from a tree of dicts and lists, whose leaves are arrays or JSON values."""

    dump: Callable[[Any], Any]
    load: Callable[[Any], Any]


Field = str | tuple[str, Codec]
"""An attribute's name, with its codec unless it is a leaf."""

LEAF = Codec(lambda value: value, lambda value: value)


def record(cls: Callable[..., Any], /, **stored: Field) -> Codec:
    """Makes a codec for a class. `record(Forest, leaves="value")` stores the attribute `value` as `leaves`.

    If an older file lacks a name, the attribute keeps its default.
    """
    fields = {name: (field, LEAF) if isinstance(field, str) else field for name, field in stored.items()}
    return Codec(
        lambda it: {name: codec.dump(getattr(it, attribute)) for name, (attribute, codec) in fields.items()},
        lambda tree: cls(**{it: codec.load(tree[name]) for name, (it, codec) in fields.items() if name in tree}),
    )


def many(codec: Codec = LEAF) -> Codec:
    """Makes a codec that stores a tuple as a list."""
    return Codec(lambda items: list(map(codec.dump, items)), lambda items: tuple(map(codec.load, items)))


def optional(codec: Codec) -> Codec:
    return Codec(lambda it: None if it is None else codec.dump(it), lambda it: None if it is None else codec.load(it))


def one_of(types: dict[str, tuple[type, Codec]]) -> Codec:
    """Makes a codec for an object of one of several classes, which the stored `type` tells apart."""
    names = {cls: name for name, (cls, _) in types.items()}
    return Codec(
        lambda it: {"type": names[type(it)], **types[names[type(it)]][1].dump(it)},
        lambda tree: types[tree["type"]][1].load(tree),
    )
