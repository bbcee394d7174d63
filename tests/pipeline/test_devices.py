"""Several devices, and several hosts, give one device's figures."""

import os
import signal
import socket
import subprocess
import sys

import numpy as np
import pytest

import gerfjax
from tests import support

METHODS = (
    "sd_gerf:responses=2",
    "gabor_gei:scales=1:orientations=4",
    "gei_lda",
    "gabor_strips:count=1",
    "best:axes=32:dimensions=16",
    "geinet:steps=2:units=8",
    "frames/set_net:steps=6:width=4:people=3:walks=2/euclidean",  # six walks, on four devices too
)


def command(tree, out):
    return [
        "-m",
        "gerfjax",
        "evaluate",
        f"--data={tree}",
        f"--methods={','.join(METHODS)}",
        "--size=64x128",
        f"--out={out}",
    ]


def with_devices(count):
    return os.environ | {
        "JAX_PLATFORMS": "cpu",
        "JAX_NUM_CPU_DEVICES": str(count),
        "GLOO_SOCKET_IFNAME": "lo",
    }


def scores(out):
    return [np.load(path)["scores"] for path in sorted((out / "scores").iterdir())]


def losses(out):
    return [point["loss"] for point in gerfjax.load_results(out).losses]


def assert_same(out, expected):
    assert len(losses(out)) == 8
    np.testing.assert_allclose(losses(out), losses(expected), rtol=1e-3)
    for found, wanted in zip(scores(out), scores(expected), strict=True):
        assert support.relative_error(found, wanted) < 2e-3
        np.testing.assert_array_equal(found.argmin(1), wanted.argmin(1))


@pytest.fixture(scope="module")
def one_device(tree, tmp_path_factory):
    out = tmp_path_factory.mktemp("one")
    support.python(*command(tree, out), env=with_devices(1), check=True)
    return out


def test_four_devices(tree, tmp_path, one_device):
    done = support.python(*command(tree, tmp_path), env=with_devices(4))
    assert done.returncode == 0, done.stderr
    assert "4 \\u00d7 cpu" in (tmp_path / "config.json").read_text()
    assert_same(tmp_path, one_device)


@pytest.mark.slow
def test_two_hosts_on_loopback(tree, tmp_path, one_device):
    with socket.create_server(("127.0.0.1", 0)) as free:
        flags = [f"--coordinator=127.0.0.1:{free.getsockname()[1]}", "--hosts=2"]
    hosts = [
        subprocess.Popen(
            [sys.executable, *command(tree, tmp_path), *flags, f"--host={host}"],
            env=with_devices(1),
        )
        for host in range(2)
    ]
    try:
        assert [host.wait(300) for host in hosts] == [0, 0]
    finally:
        for host in hosts:
            host.kill()
    assert "2 \\u00d7 cpu" in (tmp_path / "config.json").read_text()
    assert_same(tmp_path, one_device)


JOINS = """
import sys, time, jax
from gerfjax.runtime import devices
devices.join(sys.argv[1], 1, 0)
print(jax.config.read("jax_cuda_visible_devices"), flush=True)
time.sleep(60)
"""


def test_under_slurm_a_host_keeps_its_devices_and_sigterm_ends_it():
    job = {
        "JOB_ID": "1",
        "STEP_NODELIST": "localhost",
        "NTASKS": "1",
        "PROCID": "0",
        "LOCALID": "0",
    }
    environment = with_devices(1) | {f"SLURM_{name}": value for name, value in job.items()}
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    arguments = [sys.executable, "-c", JOINS, address]
    with subprocess.Popen(arguments, env=environment, stdout=subprocess.PIPE, text=True) as host:
        try:
            assert host.stdout.readline() == "all\n"
            host.terminate()
            assert host.wait(30) == -signal.SIGTERM
        finally:
            host.kill()


OFTEN = """
import os, sys
from gerfjax import cli
from gerfjax.training import checkpoints, descent
checkpoints.SECONDS, advance = 0, descent.advance
def until_killed(network, progress, *rest):
    if int(progress.step) == int(sys.argv[1]):
        os.kill(os.getpid(), 9)
    return advance(network, progress, *rest)
descent.advance = until_killed
cli.main(sys.argv[2:])
"""


@pytest.mark.slow
def test_two_killed_hosts_go_on_from_the_firsts_checkpoint(tree, tmp_path):
    flags = ["evaluate", f"--data={tree}", f"--methods={METHODS[-1]}", "--size=64x44"]

    def run(killed_at):
        with socket.create_server(("127.0.0.1", 0)) as free:
            shared = [f"--coordinator=127.0.0.1:{free.getsockname()[1]}", "--hosts=2"]
        start = [sys.executable, "-c", OFTEN, str(killed_at), *flags, *shared]
        hosts = [
            subprocess.Popen(
                [*start, f"--host={host}", f"--out={tmp_path}/{host}"],
                env=with_devices(1),
                stderr=subprocess.PIPE,
                text=True,
            )
            for host in range(2)
        ]
        try:
            return [(host.communicate(timeout=200)[1], host.returncode) for host in hosts]
        finally:
            for host in hosts:
                host.kill()

    assert all(code for _, code in run(4))
    (errors, first), (_, second) = run(-1)
    assert (first, second) == (0, 0) and "goes on from step 4" in errors, errors
    support.python("-m", "gerfjax", *flags, f"--out={tmp_path}/whole", check=True)
    np.testing.assert_allclose(losses(tmp_path / "0"), losses(tmp_path / "whole"), rtol=1e-3)
