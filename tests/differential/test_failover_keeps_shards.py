import pytest

from clustergen import Refused
from tests.differential.played import files_of, play

pytestmark = pytest.mark.lab
MODEL = """
controllers: [head, spare]
slurm: {state_dir: /var/lib/slurm/slurmctld}
nodes: {gpu: {gpus: [{type: a100, count: 2, shards: 2}, {type: h100, count: 2, shards: 4}]}}
accounts: {a: {users: [user1]}}
"""


@pytest.mark.parametrize("release", ["24.11", pytest.param("26.05", marks=pytest.mark.slow)])
def test_a_node_with_shards_stays_in_service_when_a_backup_takes_over(release, tmp_path):
    shown = play("takeover", release, files_of(tmp_path, release, MODEL))
    assert shown == ["mixed", "gpu:a100:2,gpu:h100:2,shard:a100:4,shard:h100:8", "RUNNING"]


@pytest.mark.slow
@pytest.mark.parametrize("release", ["24.11", "26.05"])
def test_shards_on_only_one_type_are_refused_because_slurm_then_drains_the_node(release, tmp_path):
    model = MODEL.replace(", shards: 4", "")
    with pytest.raises(Refused, match="gpu-sharing"):
        files_of(tmp_path, release, model)
    tolerated = model.replace("state_dir", "tolerate: [gpu-sharing], state_dir")
    assert play("takeover", release, files_of(tmp_path, release, tolerated))[0] == "inval"
