import json

import pytest

from tests.differential.played import files_of, play

pytestmark = pytest.mark.lab
MODEL = """
nodes:
  gpu: {sockets: 2, cores_per_socket: 12, threads_per_core: 1, memory: 100G, gpus: {h100: 2}}
  poor: {hosts: g2, cpus: 8, memory: 10G, gpus: {t4: 2}, autodetect: false}
partitions: {main: {nodes: [gpu, poor]}}
accounts: {a: {users: [user1]}}
"""
GIVEN = {
    "--gres=gpu:h100:1": ["cpu=12", "mem=48636M"],
    "--gpus=h100:2": ["cpu=24", "mem=97272M"],
    "-p main --gpus-per-node=h100:1 -c2": ["cpu=2", "mem=8106M"],
    "--gres=gpu:h100:1 --cpus-per-gpu=3 --mem=1G": ["cpu=3", "mem=1G"],
    "--gres=gpu:h100:1 --mem-per-gpu=2G": ["cpu=12", "mem=2G"],
    "--gres=gpu:1": ["cpu=4", "mem=4864M"],  # it could as well have gone to the poorer node
}


@pytest.mark.parametrize("release", ["24.11", pytest.param("26.05", marks=pytest.mark.slow)])
def test_a_job_that_names_its_gpu_gets_the_share_of_that_gpus_nodes(release, tmp_path):
    files = files_of(tmp_path, release, MODEL) | {"requests.json": json.dumps(list(GIVEN))}
    assert play("mixed_partition", release, files) == {**GIVEN, "srun": "12"}
