"""jetpack4 to jetpack7. The wheel uses the CUDA libraries that JetPack installs."""

from __future__ import annotations

import functools
import re
from dataclasses import dataclass, replace
from pathlib import Path

from llama_build.errors import InputError, PrerequisiteError
from llama_build.plugin import Backend, Image, Option, Recipe, Request

from . import common, detect, fatbin, history, kernels, limits, toolkit

_RELEASE_FILE = Path("/etc/nv_tegra_release")
_OLD_SOURCE = "0.2.77"
_CURE = "Install JetPack's CUDA (apt install nvidia-jetpack); give a container --runtime nvidia."


@dataclass(frozen=True)
class _JetPack:
    number: int
    glibc: str
    cuda: limits.Version
    chips: str
    boards: str
    fetched: toolkit.Toolkit | None = None

    @property
    def flavour(self) -> common.Flavour:
        return common.Flavour(
            name=f"jetpack{self.number}",
            version=self.cuda,
            fetched=self.fetched,
            default_arch=",".join(f"{chip}-real" for chip in self.chips.split(",")),
            minimum_driver=f"L4T R{limits.JETPACKS[self.number][0]}",
            driver_cure=_CURE,
            device_nvcc="/usr/local/cuda/bin/nvcc",
        )


_JETPACKS = (
    _JetPack(4, "2.27", (10, 2), "53,62,72", "Nano, TX1, TX2 and Xavier"),
    _JetPack(5, "2.31", (11, 4), "72,87", "Xavier and Orin"),
    _JetPack(6, "2.35", (12, 6), "87", "Orin", toolkit.CUDA_12_6),
    _JetPack(7, "2.39", (13, 0), "87,110", "Orin and Thor", toolkit.CUDA_13_0),
)


def _installed_jetpack() -> str | None:
    text = _RELEASE_FILE.read_text("latin-1") if _RELEASE_FILE.is_file() else ""
    release = int(match[1]) if (match := re.search(r"\bR(\d+)", text)) else 0
    return detect.jetpack(release) or None


def _recipe(pack: _JetPack, request: Request) -> Recipe:
    name = pack.flavour.name
    for requested in request.options["arch"]:
        if str(requested.number) not in pack.chips.split(","):
            suitable = [
                p.flavour.name for p in _JETPACKS if str(requested.number) in p.chips.split(",")
            ]
            backend = suitable[-1] if suitable else "cuda12"
            raise InputError(
                f"no board with JetPack {pack.number} has architecture {requested.number} "
                f"({limits.ARCHITECTURES[requested.number][0]}); they have {pack.chips}.",
                f"llama-build build {backend} -o arch={requested.number}",
            )
    if pack.cuda < (11, 0) and request.source.modular:
        raise InputError(
            f"llama-cpp-python {request.source.version} needs C++17, which nvcc 10.2 lacks.",
            f"llama-build build {name} --source {_OLD_SOURCE}",
        )
    recipe = common.recipe(pack.flavour, request)
    # The other JetPacks can run what is built against our own, older C library.
    needs_sysroot = tuple(map(int, pack.glibc.split("."))) < (2, 28)
    return replace(
        recipe,
        glibc=pack.glibc,
        sysroot=request.options["sysroot"] if needs_sysroot else None,
        system_libraries=dict.fromkeys(
            [*recipe.system_libraries, *common.runtime_libraries(pack.flavour)], _CURE
        ),
    )


def _preflight(pack: _JetPack, request: Request) -> str:
    name, values = pack.flavour.name, request.options
    native = request.platform == request.host.platform
    if native and (installed := _installed_jetpack()) and installed != name:
        raise InputError(
            f"this board runs {installed}, not {name}.", f"llama-build build {installed}"
        )
    if not native and not pack.fetched and not (values["nvcc"] and values["sysroot"]):
        raise PrerequisiteError(
            f"no package has CUDA {limits.dotted(pack.cuda)}, which {name} needs.",
            f"on the board: llama-build build {name}\n"
            f"or here, with NVIDIA's cross toolkit and a copy of the board's files: llama-build "
            f"build {name} -o nvcc=PATH -o host-compiler=aarch64-linux-gnu-g++ -o sysroot=DIR",
        )
    if values["sysroot"]:
        common.sysroot_toolkit(pack.flavour, values["sysroot"])
    return common.preflight(pack.flavour, request)


def _image(pack: _JetPack) -> Image:
    # JetPack 4 mounts CUDA into containers. Only from 7 do NVIDIA's general images suit a board.
    mounted = common.runtime_libraries(pack.flavour) if pack.number == 4 else []
    return Image(
        base="docker.io/nvidia/cuda:13.0.2-runtime-ubuntu24.04" if pack.number == 7 else "",
        packages=("python3",),
        from_host=("libcuda.so.1", *mounted),
        env=common.CONTAINER_ENV,
    )


def _backend(pack: _JetPack) -> Backend:
    sysroot = Option(
        "sysroot",
        "A copy of the board's files, for a cross build with your own nvcc",
        parse=lambda text: Path(text).expanduser().resolve() if text else None,
    )
    needs_old_source = pack.cuda < (11, 0)
    return Backend(
        name=pack.flavour.name,
        aliases=("jetson",) if pack.number == 6 else (),
        follow=_installed_jetpack,
        summary=f"Jetson {pack.boards}, on JetPack {pack.number}",
        recipe=functools.partial(_recipe, pack),
        preflight=functools.partial(_preflight, pack),
        platforms=("linux-aarch64",),
        options=(*common.options(pack.flavour), sysroot),
        layout="bundled" if needs_old_source else "module",
        source=_OLD_SOURCE if needs_old_source else "",
        model_options=None if needs_old_source else kernels.model_options,
        read_architectures=fatbin.architectures,
        image=_image(pack),
        detect=functools.partial(detect.match_jetson, pack.flavour),
        spelling=history.flag_history(pack.flavour),
        load_order=10,
        no_device="Add your user to the video group; give a container --runtime nvidia.",
        no_device_log="failed to initialize CUDA",
        proof={"linux-aarch64": "compiled and audited"} if pack.fetched else {},
    )


BACKENDS = [_backend(pack) for pack in _JETPACKS]
