"""Accounts, users, QOS and their limits."""

from typing import Annotated

from pydantic import BeforeValidator, ConfigDict, Field, PlainSerializer

from clustergen.host.spec.budgets import MONTHS_OF
from clustergen.model import values as v
from clustergen.model.scheduling import Preempt

ANY_GPU = "any"


def _shares(value: object) -> int | str:
    text = v.scalar(value, "10")
    if text.lower() == "parent":
        return "parent"
    if not (text.isascii() and text.isdigit() and len(text) < 20 and int(text) <= v.MAX_WHOLE):
        raise v.Mistake(f"{v.shown(text)} is not a share", "write a whole number, or parent")
    return int(text)


Shares = Annotated[int | str, v.parsed(_shares, "integer"), PlainSerializer(lambda value: value)]


class Resources(v.Section):
    gpus: Annotated[
        dict[v.Name, v.Whole],
        BeforeValidator(
            lambda value: {ANY_GPU: value} if isinstance(value, str | int) else value,
            json_schema_input_type=int | dict[str, int],
        ),
    ] = v.optional(dict, "A count, or by type: {any: 8, h100: 2}.")
    cpus: v.Whole | None = v.unset("The most CPUs that may be held.")
    memory: v.Size | None = v.unset("The most memory that may be held.")
    nodes: v.Whole | None = v.unset("The most nodes that may be held.")


class Limits(Resources):
    """What may be in use at one time."""

    jobs: v.Whole | None = v.unset("The most jobs that may run at once.")
    submitted: v.Whole | None = v.unset("The most jobs that may run or wait at once.")


class JobLimits(Resources):
    """What one job may ask for."""

    time: v.Time | None = v.unset("The longest time limit that a job may have.")


class Qos(v.Section):
    priority: v.Whole | None = v.unset("The QOS's factor in a job's priority. Default: 0.")
    usage_factor: v.Weight | None = v.unset(
        "What the QOS's jobs cost in fair-share is multiplied by this. Default: 1."
    )
    preempts: v.DatabaseNames = v.optional(list, "The QOS whose jobs make way for its own.")
    preempt: Preempt | None = v.unset("What happens to this QOS's jobs when they are preempted.")
    total: Limits | None = v.unset("The limits on all jobs of the QOS together.")
    per_account: Limits | None = v.unset("The limits on each account's jobs of the QOS.")
    per_user: Limits | None = v.unset("The limits on each user's jobs of the QOS.")
    per_job: JobLimits | None = v.unset("The limits on each job of the QOS.")
    conf: v.Conf = v.optional(dict, "Any other key that sacctmgr sets on a QOS.")


class Budget(v.Section):
    """The GPU-hours of an account and those below it, for a period or between two days."""

    model_config = ConfigDict(serialize_by_alias=True)

    gpu_hours: v.Weight = Field(description="One GPU or MIG instance for one hour is one.")
    period: Annotated[str, *v.choice(*MONTHS_OF)] | None = v.unset(
        "It renews with each month, quarter or year of the calendar."
    )
    first_day: v.Date | None = Field(None, alias="from", description="Its first day.")
    until: v.Date | None = v.unset("Its last day.")


class Grant(v.Section):
    """A QOS that one member may use."""

    until: v.Date | None = v.unset("Its last day. Default: it has no end.")


def _names_or_map(value: object) -> object:
    value = v.listed(value)
    if isinstance(value, list | tuple):
        return {v.scalar(name, "user1"): None for name in value}
    return value


class Member(v.Section):
    """A user within one account."""

    shares: Shares | None = v.unset("The user's shares within the account. Default: 1.")
    default: v.Flag = v.optional(False, "This account is the user's default.")
    limits: Limits | None = v.unset("The user's limits, in place of the account's per_user.")
    qos: Annotated[
        dict[v.DatabaseName, Grant],
        BeforeValidator(_names_or_map, json_schema_input_type=str | list[str] | dict[str, Grant]),
    ] = v.optional(
        dict, "QOS beside the account's: a list of names, or a map with their last days."
    )
    until: v.Date | None = v.unset("After this day no new job starts, and running jobs finish.")
    conf: v.Conf = v.optional(dict, "Any other key that sacctmgr sets on a user.")


class Account(v.Section):
    parent: v.DatabaseName | None = v.unset("The account above this one. Default: root.")
    shares: Shares | None = v.unset("Among its siblings, or parent. Default: 1.")
    description: v.Line | None = v.unset("A description, which Slurm stores in lower case.")
    users: Annotated[
        dict[v.UnixName, Member],
        BeforeValidator(_names_or_map, json_schema_input_type=str | list[str] | dict[str, Member]),
    ] = v.optional(dict, "A list of names, or a map with their settings.")
    groups: v.UnixNames = v.optional(list, "Unix groups whose members apply adds as users.")
    qos: v.DatabaseNames = v.optional(list, "What it may use; the first is its default.")
    total: Limits | None = v.unset("For the account and all below it.")
    per_user: Limits | None = v.unset("The limits on each of the account's own users.")
    per_job: JobLimits | None = v.unset("For each job, in it and below it.")
    budget: Budget | None = v.unset("The GPU-hours that the account may use.")
    coordinators: v.UnixNames = v.optional(list, "Users who may manage its members and their jobs.")
    conf: v.Conf = v.optional(dict, "Any other key that sacctmgr sets on an account.")
