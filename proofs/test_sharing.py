"""Remote caches and sccache-dist, with real servers on 127.0.0.1 and the real compilers."""

import re
import shutil
import subprocess
import sysconfig
import uuid
from pathlib import Path

import pytest
import servers
from support import FAKE, cache_counts, cli, run, start_build, wait_until

DIST = Path(sysconfig.get_path("scripts"), "sccache-dist")


@pytest.fixture
def cluster(needs, tmp_path):
    """A scheduler with one worker. Yields the client's variables, and what kills the worker."""
    first, second, key = servers.free_port(), servers.free_port(), "A" * 43
    url, address = f"http://127.0.0.1:{first}", f"127.0.0.1:{second}"
    token = run(
        DIST, "auth", "generate-jwt-hs256-server-token", "--secret-key", key, "--server", address
    )
    login = f'{{type = "token", token = "{servers.SECRET}"}}'
    Path("scheduler.toml").write_text(
        f'public_addr = "127.0.0.1:{first}"\nclient_auth = {login}\n'
        f'server_auth = {{type = "jwt_hs256", secret_key = "{key}"}}'
    )
    sandbox = f'build_dir = "{tmp_path}/sandbox", bwrap_path = "{needs("bwrap", "bubblewrap")}"'
    Path("worker.toml").write_text(
        f'cache_dir = "{tmp_path}/packed"\npublic_addr = "{address}"\nscheduler_url = "{url}"\n'
        f'builder = {{type = "overlay", {sandbox}}}\n'
        f'scheduler_auth = {{type = "jwt_token", token = "{token.stdout.strip()}"}}'
    )
    Path("client.toml").write_text(f'[dist]\nscheduler_url = "{url}"\nauth = {login}')
    env = {"SCCACHE_NO_DAEMON": "1"}
    with (
        servers.listening(first, DIST, "scheduler", "--config=scheduler.toml", env=env),
        servers.listening(second, DIST, "server", "--config=worker.toml", env=env) as kill,
    ):
        yield {"SCCACHE_CONF": tmp_path / "client.toml"}, kill


def alone(home, *arguments, **env):
    """Builds from an empty cache folder, into which even the compiler is fetched anew."""
    variables = {"LLAMA_BUILD_CACHE": Path(home, "cache").absolute(), **env}
    shown = cli("build", "--no-verify", "--out", f"{home}/out", *arguments, env=variables).stderr
    shutil.rmtree(f"{home}/cache")
    return shown, wheels_in(f"{home}/out")


def wheels_in(folder):
    return {path.name: path.read_bytes() for path in Path(folder).rglob("*.whl")}


def by_workers(shown):
    return [int(count) for count in re.findall(r"(\d+) compiled by workers", shown)]


def test_workers_compile_the_real_core_and_a_second_machine_takes_it_from_redis(cluster, tmp_path):
    cli("build", "cpu-native", "--no-verify", "--out", "here")
    with servers.redis(tmp_path) as redis:
        shared = ("cpu-native", "--remote-cache", redis.url)
        first, distributed = alone("a", *shared, "--distribute", **cluster[0])
        second, taken = alone("deeper/b", *shared, "--distribute", **cluster[0])
    print(first, second)
    # The scheduler has no queue, so the client compiles what a busy worker cannot take.
    assert by_workers(first)[0] >= 0.3 * cache_counts(first)[1] > 15
    assert "without sccache" not in first
    assert cache_counts(second)[0] >= 0.95 * sum(cache_counts(second)) > 40
    assert taken == distributed == wheels_in("here")


@pytest.fixture
def cuda_source(tmp_path):
    """The stand-in source with one real kernel, since the real module takes an hour."""
    source = shutil.copytree(FAKE, tmp_path / "source")
    folder = source / "vendor/llama.cpp/ggml/src"
    (folder / "kernel.cu").write_text(
        "#include <cassert>\n#include <cuda_fp16.h>\n"
        "static __global__ void twice(half *x) { x[threadIdx.x] *= half(2); }\n"
        'extern "C" const char *ggml_backend_cuda_init(half *x)\n'
        "{ twice<<<1, 32>>>(x); return __FILE__; }\n"
    )
    with (folder / "CMakeLists.txt").open("a") as file:
        file.write(
            'option(GGML_CUDA "" OFF)\nif(GGML_CUDA)\n'
            "enable_language(CUDA)\nadd_library(ggml-cuda MODULE kernel.cu)\nendif()\n"
        )
    return source


def test_a_second_machine_takes_cuda_compiles_from_redis(cuda_source, tmp_path):
    with servers.redis(tmp_path) as redis:
        shared = ("cuda", "-o", "arch=86,90", "--source", cuda_source, "--remote-cache", redis.url)
        (first, made), (second, taken) = alone("a", *shared), alone("deeper/b", *shared)
    assert cache_counts(second) == (sum(cache_counts(first)), 0)
    assert cache_counts(second)[0] >= 13  # The core's 7, and nvcc's 6 steps.
    assert "without sccache" not in first + second
    assert taken == made


def test_workers_compile_cuda(cluster, cuda_source):
    arguments = ("cuda", "-o", "arch=86,90", "--source", cuda_source, "--distribute")
    with (cuda_source / "vendor/llama.cpp/ggml/src/kernel.cu").open("a") as file:
        file.write(f"__global__ void never_seen_{uuid.uuid4().hex}() {{}}\n")
    shown = cli("build", "--no-verify", *arguments, env=cluster[0]).stderr
    assert by_workers(shown)[-1] >= 5  # The front end, then cicc and ptxas for each architecture.


def test_a_worker_that_dies_mid_build_costs_only_time(cluster, tmp_path):
    (env, kill), go = cluster, tmp_path / "go"
    arguments = ("--source", FAKE, f"-DFAKE_WAIT_FOR={go}")
    variables = {**env, "LLAMA_BUILD_CACHE": tmp_path / "cache"}
    with start_build(*arguments, "--distribute", env=variables, stderr=subprocess.PIPE) as child:
        try:
            wait_until((tmp_path / "go.pid").exists, 600)
            kill()
        finally:
            go.touch()
        shown = child.communicate()[1].decode()
    assert child.returncode == 0, shown
    assert by_workers(shown)[0] >= 2
    assert re.search(r" [1-9]\d* here instead", shown)
    cli("build", "--no-verify", *arguments, "--out", "here", "--compiler-cache=off")
    assert wheels_in("wheels") == wheels_in("here")
