"""InfiniBand fabrics, as ibnetdiscover prints them and ibsim reads them."""


def fabric_text(cables, descriptions=None):
    """`cables` are pairs of a switch's name and either another's or an adapter's "HOST NAME GUID"."""
    ends, ids = {}, {}
    for pair in cables:
        ports = [len(ends.setdefault(end, [])) + 1 for end in pair]
        for end, port, peer in zip(pair, reversed(ports), reversed(pair), strict=True):
            ids.setdefault(
                end, f"H-{end[-16:]}" if " " in end else f"S-{0xAA000000 + len(ids) * 256:016x}"
            )
            ends[end].append((peer, port))
    text = ""
    for end, peers in ends.items():
        guid = ids[end][2:]
        if " " in end:
            said = (descriptions or {}).get(end.split()[0], end[:-17])
            text += f'caguid=0x{guid}\nCa\t1 "{ids[end]}"\t\t# "{said}"\n'
        else:
            text += f'switchguid=0x{guid}\nSwitch\t64 "{ids[end]}"\t\t# "MF0;{end}:MQM9700/U1" base port 0 lid 0 lmc 0\n'
        text += (
            "".join(f'[{n}]\t"{ids[peer]}"[{port}]\n' for n, (peer, port) in enumerate(peers, 1))
            + "\n"
        )
    return text


def rail_cables(units, rails, spines=2):
    """Each unit of hosts has a leaf for each rail, and each leaf a cable to each spine."""
    cables = []
    for unit, hosts in enumerate(units, 1):
        for rail in range(rails):
            leaf = f"leaf{unit}-{rail}"
            cables += [
                (leaf, f"{host} mlx5_{rail} {len(cables) + n + 1:014x}00")
                for n, host in enumerate(hosts)
            ]
            cables += [(leaf, f"spine{n}") for n in range(spines)]
    return cables
