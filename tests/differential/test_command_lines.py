import pytest

from tests.differential.played import files_of, play

pytestmark = pytest.mark.lab
MODEL = "accounts: {a: {users: [user1, user2]}}\n"


@pytest.mark.parametrize(
    ("release", "more", "who_sees_it"),
    [
        ("26.05", "", [True, False]),
        pytest.param(
            "26.05", "slurm: {conf: {PrivateData: null}}", [True, True], marks=pytest.mark.slow
        ),
        pytest.param("24.11", "", [False, False], marks=pytest.mark.slow),
    ],
)
def test_no_other_user_sees_a_jobs_command_line_by_default(release, more, who_sees_it, tmp_path):
    shown = play("command_lines", release, files_of(tmp_path, release, MODEL + more))
    assert "JobId=" in shown[0] and ["hush" in text for text in shown] == who_sees_it
