"""Runs llama-build inside a Debian root that has ROCm. It must be run as root."""

import json
import os
import shutil
from pathlib import Path

from support import ROOT, cli_json, run

ROCM_PACKAGES = ("hipcc", "libhipblas-dev", "librocblas-dev", "libamdhip64-dev")
BUILD_PACKAGES = ("g++", "cmake", "ninja-build", "python3-venv")
CERTIFICATES = "/etc/ssl/certs"


def builder(root, out):
    """Installs llama-build in `root`, and returns a function that builds wheels there."""
    assert os.geteuid() == 0, "This proof needs root, for chroot."
    for name in ("hosts", "resolv.conf"):
        shutil.copyfile(f"/etc/{name}", root / "etc" / name)
    cache = cli_json("cache")["path"]
    shared = ("/proc", "/dev", CERTIFICATES, ROOT, cache, out)
    enter = ("unshare", "-m", "sh", Path(__file__).with_name("in-root.sh"), root, *shared, "--")
    env = {"LLAMA_BUILD_CACHE": cache, "PATH": "/usr/sbin:/usr/bin:/bin"}
    run(*enter, "python3", "-m", "venv", "/venv", env=env)
    run(*enter, "/venv/bin/pip", "install", "-e", ROOT, env=env)

    def build(*arguments):
        command = ("/venv/bin/llama-build", "build", *arguments, "--out", out, "--json")
        return [Path(path) for path in json.loads(run(*enter, *command, env=env).stdout)["wheels"]]

    return build
