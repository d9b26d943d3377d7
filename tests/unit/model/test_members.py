"""The members of accounts: their limits, and the columns of a roster."""

import pytest

from clustergen import check, load
from tests.support.sites import write_model

KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIEXAMPLE ann@desk"


@pytest.mark.parametrize(
    ("qos", "limits", "is_named"),
    [
        ("[small]", "{gpus: 4}", True),
        ("[small]", "{memory: 64G}", True),
        ("[small]", "{gpus: 2, cpus: 99}", False),
        ("[small, other]", "{gpus: 4}", False),
        ("[small, other]", "{gpus: 5}", True),
        ("[small, open]", "{gpus: 5}", False),
    ],
)
def test_a_members_limit_that_the_qos_never_lets_her_reach(qos, limits, is_named, tmp_path):
    change = f"""
    qos: {{small: {{per_user: {{gpus: 2, memory: 32G}}}}, other: {{per_user: {{gpus: 2}}}}, open: {{}}}}
    accounts: {{top: {{qos: {qos}}}, ml: {{parent: top, users: {{ann: {{limits: {limits}}}}}}}}}
    """
    codes = [finding.code for finding in check(write_model(tmp_path, change))]
    assert codes == ["limit-has-no-effect"] * is_named


def with_roster(folder, text, **more):
    (folder / "users.csv").write_text(text)
    return write_model(folder, {"users_file": "users.csv", "accounts": {"ml": {}, "b": {}}, **more})


def test_a_rosters_uids_and_keys_become_local_users(tmp_path):
    rows = f"User;Account;UID;SSH-Key;Default\nann;ml;3001,0;{KEY};x\nann;b;3.001;;\nbob;ml;;;\n"
    model = with_roster(tmp_path, rows)
    assert {name: (one.uid, one.ssh_keys) for name, one in load(model).users.items()} == {
        "ann": (3001, [KEY])
    }
    assert "ignored-columns" not in {finding.code for finding in check(model)}


@pytest.mark.parametrize(
    ("row", "code"),
    [
        ("bob,ml,12,", "bad-value"),
        ("bob,ml,3002,secret", "bad-value"),
        ("ann,b,3002,", "repeated-key"),
    ],
)
def test_a_bad_uid_or_key_is_an_error_at_its_row(row, code, tmp_path):
    findings = check(with_roster(tmp_path, f"user,account,uid,ssh key\nann,ml,3001,\n{row}\n"))
    assert ("users.csv", 3) in [
        (f.place.file[-9:], f.place.line) for f in findings if f.code == code
    ]


@pytest.mark.parametrize(
    ("column", "cell", "more"),
    [
        ("Supervisor", "bob", {}),
        ("uid", "ann", {}),
        ("ssh key", KEY, {}),
        ("uid", "3001", {"directory": {"url": "ldaps://a.example", "base": "dc=a"}}),
    ],
)
def test_a_column_that_is_not_read_is_named(column, cell, more, tmp_path):
    model = with_roster(tmp_path, f"user,account,{column},\nann,ml,{cell},\n", **more)
    (finding,) = (one for one in check(model) if one.code == "ignored-columns")
    assert finding.message.endswith(f": '{column}'") and load(model).users == {}


@pytest.mark.parametrize(
    "cell",
    [
        "2027-03-31",
        "2027/3/31",
        "31-Mar-2027",
        "March 31 2027",
        "31.03.2027",
        "3/31/2027",
        "31/03/2027",
        "2027-03-31 00:00",
    ],
)
def test_a_rosters_expiry_is_read_as_a_spreadsheet_saves_it(cell, tmp_path):
    model = with_roster(tmp_path, f"user,account,Expires\nann,ml,{cell}\nbob,ml,\n")
    days = {name: str(one.until) for name, one in load(model).accounts["ml"].users.items()}
    assert days == {"ann": "2027-03-31", "bob": "None"}


@pytest.mark.parametrize("cell", ["03/04/2027", "2027-02-30", "soon"])
def test_an_expiry_that_is_no_day_or_could_be_two_is_an_error_at_its_row(cell, tmp_path):
    (finding,) = check(with_roster(tmp_path, f"user,account,until\nbob,ml,\nann,ml,{cell}\n"))
    assert (finding.code, finding.place.file[-9:], finding.place.line) == (
        "bad-value",
        "users.csv",
        3,
    )
