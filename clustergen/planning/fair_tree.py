"""Slurm's Fair Tree: each user's fair-share factor, from shares and past use."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from fractions import Fraction
from typing import NamedTuple

from clustergen.host.slurm.assoc_cache import Association

ROOT = Association("root")
_LEVEL_OF_A_TRANSPARENT_ACCOUNT = 0xFFFFFFFE  # what Slurm gives an account with `shares: parent`


class Branch(NamedTuple):
    parent: Association
    shares: int | None  # None if it uses those of its parent
    usage: Fraction  # with that of all below it


def _as_long_double(number: Fraction) -> Fraction:
    """Whether two siblings tie depends on how Slurm's arithmetic rounds."""
    exponent = number.numerator.bit_length() - number.denominator.bit_length()
    exponent += number >= Fraction(2) ** exponent
    step = Fraction(2) ** (exponent - 64)
    return round(number / step) * step


def _level(one: Association, branch: Branch, shares: int, usage: Fraction) -> Fraction | float:
    """Its part of its siblings' shares, over its part of their use."""
    if branch.shares is None:
        return math.inf if one.user else _LEVEL_OF_A_TRANSPARENT_ACCOUNT
    if not branch.shares:
        return 0
    if not (usage and branch.usage):
        return math.inf
    part = _as_long_double(branch.usage / usage)
    return _as_long_double(Fraction(branch.shares / shares) / part)


def _path(tree: Mapping[Association, Branch], one: Association) -> list[str]:
    return [] if one == ROOT else [*_path(tree, tree[one].parent), one.user or one.account]


def factors(tree: Mapping[Association, Branch]) -> dict[Association, float]:
    children = defaultdict[Association, list[Association]](list)
    for one in sorted(tree.keys() - {ROOT}, key=lambda one: _path(tree, one)):
        above = tree[one].parent
        while tree[above].shares is None and above != ROOT:
            above = tree[above].parent
        children[above].append(one)

    def users_below(account: Association, is_tied: bool) -> Iterator[tuple[Association, bool]]:
        """The best first, each with whether it ties with the user before it.

        The children of two tied accounts are not merged, whatever Slurm's manual says.
        """
        shares = sum(tree[one].shares or 0 for one in children[account])
        usage = tree[account].usage
        levels = {one: _level(one, tree[one], shares, usage) for one in children[account]}
        previous: Fraction | float = _LEVEL_OF_A_TRANSPARENT_ACCOUNT
        for index, one in enumerate(sorted(levels, key=lambda one: (-levels[one], not one.user))):
            ties = (is_tied and not index) or levels[one] == previous
            yield from [(one, ties)] if one.user else users_below(one, ties)
            previous = levels[one]

    users = list(users_below(ROOT, False))
    found, rank = {}, len(users)
    for index, (user, ties) in enumerate(users):
        rank = rank if ties else len(users) - index
        found[user] = rank / len(users)
    return found
