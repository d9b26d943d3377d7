"""MIG instances against the declared layout, and against the names that Slurm gives them."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from clustergen.findings import Finding
from clustergen.host.spec.finding_codes import found
from clustergen.host.spec.hardware_facts import TIMEOUT, Gpu
from clustergen.host.spec.node_spec import Card, NodeSpec, detected_name


def _layout(profiles: Sequence[str]) -> str:
    counts = sorted(Counter(profiles).items())
    return " + ".join(f"{count} x {name}" for name, count in counts) or "no MIG"


def _gigabytes(profile: str) -> int:
    size = re.search(r"(\d+)gb", profile)
    return int(size[1]) if size else 0


def _is_near(declared: int, seen: int) -> bool:
    return abs(declared - seen) <= 1 + declared / 10


def _same_layout(declared: Sequence[str], seen: Sequence[str]) -> bool:
    """A capture gives an instance's memory, and not its profile."""
    if not any(name.startswith("?") for name in seen):
        return sorted(declared) == sorted(seen)
    wanted, there = (sorted(map(_gigabytes, names)) for names in (declared, seen))
    return len(wanted) == len(there) and all(map(_is_near, wanted, there))


def _profiles(gpu: Gpu, is_rounded: bool) -> list[str]:
    """Before 23.02.6, Slurm names an instance by its rounded memory: 3g.40gb becomes 3g.39gb."""
    if not (is_rounded and gpu.mig and gpu.mig_memory):
        return list(gpu.mig or ())
    sizes = ((memory + 512) // 1024 for memory in gpu.mig_memory)
    return [re.sub(r"\d+gb.*", f"{size}gb", name) for name, size in zip(gpu.mig, sizes)]


def of_card(card: Card, gpu: Gpu) -> Iterator[Finding]:
    if {"mig", "mig_enabled"} & set(gpu.errors) or TIMEOUT in gpu.errors.values():
        return
    if gpu.mig_enabled and not gpu.mig:
        message = f"{_layout(card.mig)} declared, {gpu} has MIG on and no instances"
        yield found("mig-no-instances", message, gpu.file)
    elif not _same_layout(card.mig, gpu.mig or ()):
        message = f"{_layout(card.mig)} declared, {gpu} has {_layout(gpu.mig or ())}"
        yield found("mig-layout", message, gpu.file)


def _spare_instances(expected: NodeSpec, gpus: Sequence[Gpu]) -> list[Gpu]:
    """The card of each instance that a Type with no profile has to stand for."""
    owners = [gpu for gpu in gpus for _ in gpu.mig or ()]
    return owners[len(expected.mig_pool) :] if expected.counts_instances else []


def _without_instances(expected: NodeSpec, gpus: Sequence[Gpu]) -> tuple[list[Card], list[Gpu]]:
    """The declared GPUs that no instance stands for, and the card of each instance left over."""
    cards, left = list(expected.cards), []
    for gpu in _spare_instances(expected, gpus):
        name = detected_name(gpu.name or "")
        fitting = [c for c in cards if not expected.autodetect or (c.type or "").lower() in name]
        if fitting:
            cards.remove(fitting[-1])
        else:
            left.append(gpu)
    return cards, left


def whole_cards(expected: NodeSpec, gpus: Sequence[Gpu]) -> tuple[NodeSpec, list[Gpu]]:
    """The declaration and the cards, without the instances that hand-written files count."""
    whole = [
        gpu
        for gpu in gpus
        if not (expected.mig_pool and gpu.mig_enabled)
        and not (expected.counts_instances and gpu.mig)
    ]
    return expected._replace(cards=tuple(_without_instances(expected, gpus)[0])), whole


def _undetected(types: Sequence[str], gpus: Sequence[Gpu], is_rounded: bool) -> Iterator[Finding]:
    """AutoDetect calls an instance CARD_PROFILE, and uses only a Type that is a part of that."""
    named = [(gpu, profile) for gpu in gpus if gpu.name for profile in _profiles(gpu, is_rounded)]
    for type_ in dict.fromkeys(types) if named else ():
        slices = re.search(r"(\d)g\.", type_)
        names = {}
        for gpu, profile in (
            one for one in named if _is_near(_gigabytes(type_), _gigabytes(one[1]))
        ):
            # What a capture cannot show is taken to be as declared.
            known = profile.replace("?", slices[1] if slices else "?")
            if profile.startswith("?") and not is_rounded:
                known = re.sub(r"\d+gb", f"{_gigabytes(type_)}gb", known)
            names[f"{detected_name(gpu.name or '')}_{known}"] = gpu
        if names and not any(type_.lower() in name for name in names):
            name, gpu = next(iter(names.items()))
            message = f"AutoDetect calls an instance of {gpu} {name}, of which the Type {type_} is "
            fix = "choose a Type that is a part of that name"
            if is_rounded:
                fix += ", or upgrade Slurm to 23.02.6 or later, which uses NVIDIA's own profiles"
            yield found("gpu-type-not-detected", f"{message}no part", gpu.file, fix)


def check(expected: NodeSpec, gpus: Sequence[Gpu]) -> Iterator[Finding]:
    pool, is_rounded = expected.mig_pool, expected.rounds_mig_memory
    seen = [profile for gpu in gpus for profile in gpu.mig or ()]
    as_slurm_names = [profile for gpu in gpus for profile in _profiles(gpu, is_rounded)]
    is_shared = expected.counts_instances and len(seen) > len(pool)
    if (
        pool
        and not is_shared
        and not any(_same_layout(pool, one) for one in (seen, as_slurm_names))
    ):
        message = f"{_layout(pool)} declared, the cards have {_layout(seen)}"
        yield found("mig-layout", message, fix="create those instances, or correct Gres=")
    for gpu, count in Counter(map(str, _without_instances(expected, gpus)[1])).items():
        yield found("gpu-extra", f"Gres= leaves out {count} of the MIG instances of {gpu}")
    if expected.autodetect:
        of_cards = [profile for card in expected.cards for profile in card.mig]
        yield from _undetected([*expected.mig_types, *of_cards], gpus, is_rounded)
