"""NVIDIA GPUs: `cuda13` and `cuda12` for servers and desktops, `jetpack4` to 7 for Jetsons."""

from . import jetson, server, toolkit

BACKENDS = [*server.BACKENDS, *jetson.BACKENDS]
SDKS = toolkit.LOCKED
