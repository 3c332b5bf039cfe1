"""The bindings offload SmolLM2 to llama.cpp's own RPC server."""

import socket
import subprocess

import numpy as np
import pytest
import smollm
from support import Environment, build, run, version_of, wait_until

LOGITS = """
import sys, numpy
from llama_cpp import Llama
llama = Llama(sys.argv[1], n_gpu_layers=-1, logits_all=True)
tokens = llama.tokenize(b"The capital of France is")
llama.eval(tokens)
numpy.save(sys.argv[2], llama.scores[: len(tokens)])
"""


@pytest.fixture(scope="module")
def user(out, tmp_path_factory):
    core, *_ = build("rpc", "--tools", "--out", out)
    environment = Environment(tmp_path_factory.mktemp("user"))
    environment.install("-f", out, f"llama-cpp-python[rpc,tools]=={version_of(core)}")
    return environment


def unused_address():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return f"127.0.0.1:{listener.getsockname()[1]}"


def test_the_logits_through_the_server_are_those_of_the_cpu(user):
    address = unused_address()
    command = [user.folder / "bin/ggml-rpc-server", "-d", "CPU", "-p", address.partition(":")[2]]
    remote = {"LLAMA_CPP_RPC_SERVERS": address}
    with subprocess.Popen(command) as server:
        try:
            wait_until(lambda: user.backends(env=remote)["rpc"]["loaded"], pause=0.5)
            log = user.execute(LOGITS, smollm.model(), "remote.npy", env=remote).stderr
        finally:
            server.kill()
    user.execute(LOGITS, smollm.model(), "local.npy", env={"LLAMA_CPP_BACKEND": "cpu"})
    assert "offloaded 31/31 layers" in log
    assert f"RPC0[{address}] model buffer size" in log
    local, offloaded = np.load("local.npy"), np.load("remote.npy")
    assert np.var(local - offloaded) / np.var(local) < 1e-3
    assert local.argmax(axis=1).tolist() == offloaded.argmax(axis=1).tolist()


def test_a_server_that_is_down_gives_a_warning_and_the_cpu(user, continues):
    warning = continues(user, env={"LLAMA_CPP_RPC_SERVERS": unused_address()})
    assert "Check that each server in LLAMA_CPP_RPC_SERVERS is running" in warning


def test_the_programs_start_beside_the_backend(user):
    assert "version" in run(user.folder / "bin/llama-server", "--version").stderr


def test_its_image_fails_for_want_of_a_server(out, light_image):
    build("rpc", "--out", out / "image")
    made = light_image("rpc", out / "image", "bookworm", "python3")
    assert "gave an error, as it must" in made["shown"]["linux-x86_64"]
