"""An Ansible callback that prints one JSON line an event, for `apply` to read."""

import gc
import json
import os
import threading
from typing import Any

from ansible.plugins.callback import CallbackBase
from ansible.plugins.loader import filter_loader, test_loader


def _print(event: str, **about: object) -> None:
    print(json.dumps({"event": event, **about}), flush=True)


def _end_with_apply() -> None:
    """Each worker leaves the process group, and would outlive a killed apply with its lock."""

    def wait() -> None:
        os.read(int(os.environ["CLUSTERGEN_LIFELINE"]), 1)
        os._exit(1)

    threading.Thread(target=wait, daemon=True).start()


def _spare_the_workers() -> None:
    """Ansible forks a worker for each task and host, and each would load these plugins again."""
    filter_loader.get("ansible.builtin.bool")
    test_loader.get("ansible.builtin.changed")
    gc.set_threshold(200_000)


def _name(task: Any) -> str:
    return str(task.get_name(include_role_fqcn=False).rpartition(" : ")[2])


def _print_result(status: str, outcome: Any) -> None:
    # Ansible has already emptied the result of a no_log task.
    items = outcome.result.get("results", ()) if outcome.task.loop else ()
    results = [outcome.result, *items]
    has_failed = status in ("failed", "unreachable")
    keys = ("stdout", "stderr", "module_stderr", "msg") if has_failed else ()
    _print(
        "result",
        status=status,
        host=outcome.host.get_name(),
        name=_name(outcome.task),
        output=[str(result[key]) for result in results for key in keys if result.get(key)],
        findings=[finding for result in results for finding in result.get("findings", ())],
    )


class CallbackModule(CallbackBase):  # type: ignore[misc]
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "stdout"
    CALLBACK_NAME = "clustergen_events"

    def v2_playbook_on_start(self, playbook: Any) -> None:
        _spare_the_workers()
        _end_with_apply()
        os.register_at_fork(after_in_child=_end_with_apply)

    def v2_playbook_on_play_start(self, play: Any) -> None:
        hosts = play.get_variable_manager().get_vars(play=play)["ansible_play_hosts"]
        gc.freeze()  # a worker that looked for garbage among these objects would copy them all
        _print("play", name=play.get_name(), tags=list(play.tags), hosts=list(hosts))

    def v2_playbook_on_task_start(self, task: Any, is_conditional: bool) -> None:
        _print("task", name=_name(task))

    def v2_runner_on_ok(self, result: Any) -> None:
        _print_result("changed" if result.result.get("changed") else "ok", result)

    def v2_runner_on_skipped(self, result: Any) -> None:
        _print_result("ok", result)

    def v2_runner_on_failed(self, result: Any, ignore_errors: bool = False) -> None:
        _print_result("ok" if ignore_errors else "failed", result)

    def v2_runner_on_unreachable(self, result: Any) -> None:
        _print_result("unreachable", result)
