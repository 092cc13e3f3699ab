"""Which names some code mentions, and so which attributes and variables it can reach."""

import dis
from functools import cache
from types import CodeType, FunctionType
from typing import NamedTuple

from torch import nn

_LIBRARIES = frozenset(
    [
        "abc",
        "argparse",
        "builtins",
        "collections",
        "contextlib",
        "dataclasses",
        "enum",
        "functools",
        "harness",
        "itertools",
        "math",
        "operator",
        "_operator",
        "pydantic",
        "torch",
        "types",
        "typing",
    ]
)
EFFECTS = frozenset(
    ["print", "open", "input", "eval", "exec", "globals", "vars", "breakpoint", "__import__"]
)
_SEEDING = frozenset(["manual_seed", "set_rng_state", "fork_rng"])
# Code that mentions one of these can reach any attribute.
BY_ANY_NAME = frozenset(
    ["getattr", "__dict__", "attrgetter", "methodcaller", "asdict", "astuple", "model_dump"]
)
CONSTRUCTORS = ("__new__", "__init__", "__post_init__")
# Using an object calls none of these.
_IDLE_METHODS = frozenset(
    [
        *CONSTRUCTORS,
        *("__repr__", "__str__", "extra_repr", "reset_parameters", "__init_subclass__"),
        *("__getstate__", "__setstate__", "__reduce__", "__reduce_ex__", "__deepcopy__"),
    ]
)


class Mentions(NamedTuple):
    """Of one function, with those inside it."""

    names: frozenset[str]
    variables: frozenset[str]  # the global ones
    effects: frozenset[str]  # what acts outside the tensors


def is_library(module: str | None) -> bool:
    """Whether a module's code is trusted to depend on nothing but what it is given."""
    return (module or "").partition(".")[0] in _LIBRARIES


@cache
def mentions_of(code: CodeType) -> Mentions:
    """A string counts as a name, since it may be used as one."""
    names = {*code.co_names, *(each for each in code.co_consts if isinstance(each, str))}
    instructions = list(dis.get_instructions(code))
    variables = {each.argval for each in instructions if each.opname.endswith("_GLOBAL")}
    imports = {each.argval for each in instructions if each.opname == "IMPORT_NAME"}
    effects = (variables & EFFECTS) | {name for name in imports if not is_library(name)}
    effects |= {f"{name} on the random numbers" for name in names & _SEEDING}
    for inner in [mentions_of(each) for each in code.co_consts if isinstance(each, CodeType)]:
        names, variables = names | inner.names, variables | inner.variables
        effects |= inner.effects
    return Mentions(frozenset(names), frozenset(variables), frozenset(effects))


def implied_names(kind: type) -> frozenset[str]:
    """The attributes of an object that Python and the libraries reach, unmentioned by the user."""
    if is_library(kind.__module__):
        return _library_names(kind)
    special = {
        name
        for name, member in vars(kind).items()
        if name.startswith("__") and callable(member) and name not in _IDLE_METHODS
    }
    return frozenset(special).union(*map(implied_names, kind.__bases__))


@cache
def _library_names(kind: type) -> frozenset[str]:
    """The methods that a subclass may replace, and whatever they read."""
    if kind is nn.Module:  # whose other methods mention much, and have no part in a call
        return frozenset([*vars(nn.Module()), "forward", "train", "eval", "_call_impl"])
    if kind.__module__ == "builtins":
        return frozenset()
    members = {name: each for name, each in vars(kind).items() if name not in _IDLE_METHODS}
    names = members.keys() - {"_abc_impl"}
    for member in members.values():
        if isinstance(member, FunctionType):
            names |= mentions_of(member.__code__).names
    names = {name for name in names - _IDLE_METHODS - BY_ANY_NAME if not name.startswith("__")}
    return frozenset(names).union(*map(_library_names, kind.__bases__))
