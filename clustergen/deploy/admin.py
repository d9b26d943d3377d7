"""The person at the terminal, as `apply` sees them."""

from typing import Protocol

from clustergen.deploy.events import Play, Task
from clustergen.planning.plan import Plan


class Admin(Protocol):
    def approve(self, plan: Plan) -> bool:
        """Raises if the plan is not to be carried out. Returns whether it waited for an answer."""

    def tell(self, text: str) -> None: ...

    def task_begins(self, play: Play, name: str) -> None: ...

    def hosts_done(self, done: int, total: int) -> None:
        """For a task whose results come all at once, at its end."""

    def task_ends(self, task: Task) -> None:
        """On one host."""

    def playbook_ends(self) -> None: ...
