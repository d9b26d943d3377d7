"""The manual's tasks, from bare hosts, as an admin who is not root and has installed the wheel.

Each page continues where the one before has left off.
"""

import pytest

from tests.support.admin import admins_lab
from tests.support.manual import follow
from tests.support.sites import ROOT, TUTORIAL

pytestmark = pytest.mark.debian
PAGES = [
    "docs/tasks/first-cluster.md",
    "README.md",
    "docs/tasks/add-a-user.md",
    "docs/tasks/add-or-remove-a-node.md",
    "docs/tasks/node-maintenance.md",
    "docs/tasks/a-node-is-drained.md",
    "docs/tasks/replace-a-gpu.md",
    "docs/tasks/the-controller-is-down.md",
    "docs/tasks/run-a-course.md",
    "docs/tasks/a-deadline.md",
    "docs/tasks/a-condo.md",
]
UPGRADE, UNINSTALL = "docs/tasks/upgrade.md", "docs/tasks/uninstall.md"


@pytest.fixture(scope="module")
def lab():
    with admins_lab(TUTORIAL) as lab:
        yield lab


@pytest.mark.parametrize("page", PAGES)
def test_a_page_prints_what_it_shows(lab, page):
    follow(lab, ROOT / page)


@pytest.mark.slow
def test_the_upgrade_prints_what_it_shows(lab):
    lab.apply()  # for when this test runs alone
    follow(lab, ROOT / UPGRADE)


def test_uninstalling_leaves_a_cluster_that_runs_jobs(lab):
    follow(lab, ROOT / UNINSTALL)
