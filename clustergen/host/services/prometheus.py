"""Prometheus runs on when its role is withdrawn, and its drop-in keeps it closed."""

from clustergen.host.services import Withdrawal

WITHDRAWAL = Withdrawal(stays=True)
