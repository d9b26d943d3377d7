"""Where the secrets of the site's services come from. The model names them, and holds none."""

from pathlib import Path
from typing import NamedTuple

from clustergen.model.cluster import Cluster


class SecretSource(NamedTuple):
    path: tuple[str, ...]  # of its fields in the model, less _file or _env
    file: Path | None
    variable: str | None

    @property
    def field_path(self) -> tuple[str, ...]:
        return (*self.path[:-1], f"{self.path[-1]}_{'file' if self.file else 'env'}")


def secret_sources(cluster: Cluster) -> dict[str, SecretSource]:
    """Those that the model sets, by the name that the roles give them."""
    found = {}
    if one := cluster.directory:
        path = ("directory", "password")
        found["directory_password"] = SecretSource(path, one.password_file, one.password_env)
    if mail := cluster.notices.mail:
        found["mail_password"] = SecretSource(
            ("notices", "mail", "password"), mail.password_file, mail.password_env
        )
    if alerts := cluster.alerts:
        found["alert_webhook"] = SecretSource(
            ("monitoring", "alerts", "webhook"), alerts.webhook_file, alerts.webhook_env
        )
    return {name: source for name, source in found.items() if source.file or source.variable}
