"""Pairs declared cards with devices by minor number, and compares each pair."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from clustergen.findings import Finding
from clustergen.host.hardware.checks import mig_instances
from clustergen.host.spec.finding_codes import found
from clustergen.host.spec.hardware_facts import (
    LOST,
    RESET_REQUIRED,
    TIMEOUT,
    Gpu,
    HardwareFacts,
    Host,
)
from clustergen.host.spec.node_spec import (
    Card,
    NodeSpec,
    detected_name,
    gpu_file,
    is_memory,
    is_product,
)


def all_gpus(seen: HardwareFacts) -> list[Gpu]:
    """NVML's GPUs, and those that only the kernel still knows, with what it knows of the mute."""
    gpus, host = list(seen.nvml.gpus), seen.host
    if not host or seen.nvml.error:
        return gpus
    # A card that is passed through to a VM, or held by nouveau, is not NVML's to list.
    ours = {pci for pci, driver in host.pci_gpus.items() if driver in ("nvidia", "gone", "")}
    unclaimed = sorted((ours | set(host.driver_gpus)) - {gpu.pci for gpu in gpus})
    for position, gpu in enumerate(gpus):
        if gpu.pci is None and unclaimed:  # both lists are in PCI order
            before = max((g.pci for g in gpus[:position] if g.pci), default="")
            pci = next((pci for pci in unclaimed if pci > before), unclaimed[0])
            unclaimed.remove(pci)
            gpus[position] = gpu._replace(pci=pci)
    gpus += [Gpu(-1, pci, errors={"handle": "not listed"}) for pci in unclaimed]
    for position, gpu in enumerate(gpus):
        minor, uuid = host.driver_gpus.get(gpu.pci or "", (None, None))
        minor = minor if gpu.minor is None else gpu.minor
        # The driver can still give the name and address of a card that has left the bus.
        errors = {"handle": LOST} if host.pci_gpus.get(gpu.pci or "") == "gone" else gpu.errors
        gpus[position] = gpu._replace(minor=minor, uuid=gpu.uuid or uuid, errors=errors)
    return gpus


def on_the_bus(expected: NodeSpec, host: Host, usual_pci: Sequence[str]) -> Iterator[Finding]:
    """What the kernel shows without NVML. A sandbox that shows no PCI bus proves nothing."""
    if not host.pci_gpus:
        return
    gpus = []
    for pci in sorted({*host.pci_gpus, *host.driver_gpus} - set(expected.dead_gpus)):
        minor, uuid = host.driver_gpus.get(pci, (None, None))
        gpus.append(Gpu(-1, pci, minor, uuid))
    gone = [gpu for gpu in gpus if host.pci_gpus.get(gpu.pci or "", "gone") == "gone"]
    tally = f"{expected.summary} declared, the PCI bus has {len(gpus) - len(gone)}"
    for gpu in gone:
        message = f"{tally}; {gpu} has fallen off the PCI bus"
        yield found("gpu-off-bus", message, gpu.device)
    yield from absent_cards(expected, pair(expected, gpus)[1], tally, gpus, usual_pci)


def _suits(card: Card, gpu: Gpu) -> bool:
    product = not (card.product and gpu.name) or is_product(card.product, gpu.name)
    return product and (not (card.memory and gpu.memory) or is_memory(card.memory, gpu.memory))


def by_minor(expected: NodeSpec, gpus: Sequence[Gpu]) -> dict[int, Gpu]:
    """The device that each declared minor stands for."""
    numbered = {gpu.minor: gpu for gpu in gpus if gpu.minor is not None}
    if not expected.dead_gpus:
        return numbered
    return dict(
        zip(sorted(c.minor for c in expected.cards), map(numbered.__getitem__, sorted(numbered)))
    )


def pair(
    expected: NodeSpec, gpus: Sequence[Gpu]
) -> tuple[list[tuple[Card, Gpu]], list[Card], list[Gpu]]:
    """Pairs, then the cards and the devices that are left over.

    A card goes with the device of its minor if that suits it; else with any other that does;
    else with whatever has its minor, or is left.
    """
    at = by_minor(expected, gpus) if expected.by_minor else {}
    pairs: list[tuple[Card, Gpu]] = []
    cards = sorted(expected.cards, key=lambda card: (not card.memory, not card.product))
    left = list(gpus)
    rounds: tuple[Callable[[Card, Gpu], bool], ...] = (
        lambda card, gpu: at.get(card.minor) is gpu and _suits(card, gpu),
        lambda card, gpu: gpu.answers and _suits(card, gpu) and bool(card.mig) == bool(gpu.mig),
        lambda card, gpu: gpu.answers and _suits(card, gpu),
        lambda card, gpu: at.get(card.minor) is gpu,
        lambda card, gpu: True,
    )
    for accepts in rounds:
        for card in list(cards):
            match = next((gpu for gpu in left if accepts(card, gpu)), None)
            if match is not None:
                pairs.append((card, match))
                cards.remove(card)
                left.remove(match)
    return sorted(pairs, key=lambda both: expected.cards.index(both[0])), cards, left


def cards(
    expected: NodeSpec, gpus: Sequence[Gpu], seen: HardwareFacts, usual_pci: Sequence[str]
) -> Iterator[Finding]:
    host = seen.host
    pairs, absent, extra = pair(expected, gpus)
    unlisted = (seen.nvml.total or 0) - len(seen.nvml.gpus)
    answering = sum(gpu.answers for gpu in gpus) + unlisted
    tally = f"{expected.summary} declared, NVML sees {answering}"
    if unlisted > 0:
        message = f"the capture describes {len(seen.nvml.gpus)} of its {seen.nvml.total} GPUs"
        yield found("not-judged", f"{message}; the rest were only counted")
        if unlisted > len(absent):
            yield found("gpu-extra", tally)
        absent = absent[unlisted:]
    if not (host and "nouveau" in host.pci_gpus.values()):
        yield from absent_cards(expected, absent, tally, gpus, usual_pci)
    for gpu in extra:
        if gpu.number >= 0 or expected.cards:
            message = f"{tally}; {gpu} is an undeclared {gpu.name or 'card that does not answer'}"
            yield found("gpu-extra", message, gpu.device)
    at = by_minor(expected, gpus)
    for card, gpu in pairs:
        if not gpu.answers:
            yield _silent(gpu, tally, host)
            continue
        yield from identity(card, gpu)
        yield from _detected_type(expected, card, gpu)
        yield from device_file(expected, card, gpu, at.get(card.minor), host)
        yield from mig_instances.of_card(card, gpu)
        yield from socket(expected, card, gpu, host)
        if not absent and all(other.answers for _, other in pairs):
            yield from _links(card, gpu, [other for _, other in pairs])
    yield from unjudged(expected, [both for both in pairs if both[1].answers])


def absent_cards(
    expected: NodeSpec, absent: list[Card], tally: str, gpus: Sequence[Gpu], usual: Sequence[str]
) -> Iterator[Finding]:
    empty = [pci for pci in usual if pci not in {*(gpu.pci for gpu in gpus), *expected.dead_gpus}]
    for index, card in enumerate(absent):
        file = expected.device_file(card) if expected.by_minor else None
        slot = f"; its like have a GPU at PCI {empty[index]}" if len(empty) == len(absent) else ""
        message = f"{tally}; there is no {card.label} for {file or 'one of them'}{slot}"
        yield found("gpu-missing", message, file)


def _silent(gpu: Gpu, tally: str, host: Host | None) -> Finding:
    cause, device = gpu.errors.get("handle", LOST), gpu.device
    if cause == TIMEOUT:
        return found("nvml-timeout", f"{gpu} did not answer in time; its state is unknown", device)
    if cause == RESET_REQUIRED:
        return found("gpu-needs-reset", f"{gpu} refuses NVML's calls until it is reset", device)
    if cause == "NoPermission":
        return found(
            "nvml-unreadable", f"{gpu} is closed to this user; its state is unknown", device
        )
    if host and host.pci_gpus and host.pci_gpus.get(gpu.pci or "", "gone") == "gone":
        return found("gpu-off-bus", f"{tally}; {gpu} has fallen off the PCI bus", device)
    return found("gpu-lost", f"{tally}; {gpu} does not answer ({cause})", device)


def _detected_type(expected: NodeSpec, card: Card, gpu: Gpu) -> Iterator[Finding]:
    """Slurm keeps a GPU that it did not detect only if gres.conf gives its File."""
    detects = expected.autodetect or expected.detects_without_nvml
    if detects and not expected.by_minor and card.type and gpu.name:
        name = detected_name(gpu.name)
        if card.type.lower() not in name:
            message = f"AutoDetect calls {gpu} {name}, of which the Type {card.type} is no part"
            yield found("gpu-type-not-detected", message, gpu.file)


def identity(card: Card, gpu: Gpu) -> Iterator[Finding]:
    device = gpu.device
    if card.product and gpu.name and not is_product(card.product, gpu.name):
        yield found("gpu-wrong-model", f"{card.label} declared, {gpu} is a {gpu.name}", device)
    elif card.memory and gpu.memory and not is_memory(card.memory, gpu.memory):
        message = f"{card.label} with {card.memory} MiB declared, {gpu} has {gpu.memory} MiB"
        yield found("gpu-wrong-memory", message, device)


def device_file(
    expected: NodeSpec, card: Card, gpu: Gpu, owner: Gpu | None, host: Host | None
) -> Iterator[Finding]:
    if gpu.minor is None:
        return
    file = expected.device_file(card) if expected.by_minor else gpu_file(gpu.vendor, gpu.minor)
    if expected.by_minor and owner is not gpu:
        holder = f"belongs to a {owner.name}" if owner and owner.name else "has no such card"
        message = f"{file} is declared as {card.label} and {holder}; the {gpu.name} is {gpu}"
        yield found("gpu-wrong-minor", message, file)
    elif host and host.device_files.get(file) != gpu.minor:
        state = "opens another device" if file in host.device_files else "does not exist"
        yield found("device-file-missing", f"{file} {state}; its card is {gpu}", file)


def sockets_of(gpu: Gpu, host: Host) -> list[int]:
    near = set(gpu.affinity or ())
    return [index for index, cpus in enumerate(host.sockets) if near.intersection(cpus)]


def socket(expected: NodeSpec, card: Card, gpu: Gpu, host: Host | None) -> Iterator[Finding]:
    sockets = sockets_of(gpu, host) if host else []
    if not host or not sockets:
        return
    if card.socket is not None and card.socket not in sockets:
        message = f"socket {card.socket} declared, {gpu} is on socket {sockets[0]}"
        yield found("gpu-wrong-socket", message, gpu.file)
    whole = {cpu for index in sockets for cpu in host.sockets[index]}
    near = whole.intersection(gpu.affinity or ())
    if expected.autodetect and expected.whole_sockets and near != whole:
        message = f"{gpu} is near {len(near)} of its socket's {len(whole)} CPUs"
        yield found("gpu-affinity-partial", message, gpu.file)


def link_counts(gpu: Gpu, gpus: Sequence[Gpu]) -> tuple[int, ...]:
    """Links= as Slurm detects it: only links that end at another GPU count."""
    ends = Counter(gpu.nvlinks or ())
    return tuple(-1 if other is gpu else ends[other.pci or ""] for other in gpus)


def _links(card: Card, gpu: Gpu, gpus: Sequence[Gpu]) -> Iterator[Finding]:
    counts = link_counts(gpu, gpus)
    if card.links and gpu.nvlinks is not None and counts[: len(card.links)] != card.links:
        declared, seen = (",".join(map(str, row)) for row in (card.links, counts))
        yield found("gpu-wrong-links", f"Links={declared} declared, {gpu} has {seen}", gpu.file)


def unjudged(expected: NodeSpec, pairs: list[tuple[Card, Gpu]]) -> Iterator[Finding]:
    lacking: dict[str, None] = {}
    for card, gpu in (both for both in pairs if not both[1].errors):
        for what, needed, value in (
            ("device files (no minor numbers)", expected.by_minor, gpu.minor),
            ("the product", card.product, gpu.name),
            ("GPU memory", card.memory, gpu.memory),
            ("sockets", card.socket is not None, gpu.affinity),
            ("links", card.links, gpu.nvlinks),
        ):
            if needed and value is None:
                lacking[what] = None
    if lacking:
        yield found("not-judged", f"nothing was reported by which to check {', '.join(lacking)}")
