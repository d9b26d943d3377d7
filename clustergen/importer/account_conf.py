"""What sacctmgr has set beside the model's own fields, as `conf:` and as a member's QOS."""

import contextlib
from collections.abc import Mapping

from clustergen.host.spec.associations import Entry, Key, Values, qos_of
from clustergen.model.lowering.sacctmgr_keys import key_of, values_of
from clustergen.model.values import Mistake


def take_conf(entry: Entry, values: Values, release: str) -> Values:
    """Takes out of `values` each key that `conf:` accepts."""
    fields: dict[str, list[str]] = {}
    for field in values:
        fields.setdefault(field.partition(" ")[0], []).append(field)
    conf = {}
    for name, own in fields.items():
        text = ",".join(f"{f.partition(' ')[2]}={values[f]}".removeprefix("=") for f in own)
        with contextlib.suppress(Mistake):
            values_of(entry.kind, name, text, release)
            conf[key_of(entry.kind, name, release).field] = text
            for field in own:
                del values[field]
    return conf


def take_grants(entry: Entry, values: Values, entries: Mapping[Key, Values]) -> list[str]:
    """Takes a member's QOS out of `values`, if they only add to those of the account."""
    if "QOS" not in values:
        return []
    own, inherited = (qos_of(entries, key) for key in (entry.key, ("account", entry.account, "")))
    if not own > inherited:
        return []
    del values["QOS"]
    return sorted(own - inherited)
