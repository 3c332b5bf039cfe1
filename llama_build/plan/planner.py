"""Decides each wheel from a backend, a source and a platform."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

from llama_build import manifest
from llama_build.errors import InputError
from llama_build.plan import metadata
from llama_build.plan.model import Kind, Plan
from llama_build.plan.options import checked, refuse_conflicts
from llama_build.plugin import Backend, Defines, Recipe, Request
from llama_build.registry import blaming
from llama_build.source.model import Source

_MINIMUM_MACOS = "13.3"  # The first with the Accelerate interface that ggml calls.

# Set wherever the source has the option; a user's -D wins.
_DEFAULTS = {
    "GGML_CCACHE": False,
    "LLAMA_CCACHE": False,
    "LLAMA_ALL_WARNINGS": False,
    "LLAMA_CURL": False,
    "LLAMA_OPENSSL": False,
    # libgomp hangs after fork and libomp aborts beside a second copy; see docs/wheels.md.
    "GGML_OPENMP": False,
    "LLAMA_OPENMP": False,
}
# One library cannot choose a CPU level at run time, and cross builds would default to no SIMD.
_BUNDLED_X86 = ("SSE42", "AVX", "AVX2", "BMI2", "FMA", "F16C")


def refuse_platform(backend: Backend, platform: str) -> None:
    # What is made for the machine in hand, with its own compiler, needs no port by us.
    anywhere = not backend.portable and backend.layout == "core"
    if platform not in backend.platforms and not anywhere:
        raise InputError(
            f"{backend.name} is not available for {platform}, "
            f"only for {', '.join(backend.platforms)}.",
            "llama-build build cpu-native --toolchain system"
            if backend.layout == "core"
            else f"on such a machine: llama-build build {backend.name}\n"
            f"to see what is available here: llama-build backends",
        )


def recipe_for(backend: Backend, request: Request) -> Recipe:
    with blaming(backend):
        return backend.recipe(request)


def flags(backend: Backend, recipe: Recipe, source: Source, user: Defines) -> dict[str, str]:
    """The defines for a plain build of upstream's source."""
    own, extra = checked(recipe.defines, source), checked(user, source)
    refuse_conflicts(extra, own, backend.name)
    return own | extra


def plan(
    backend: Backend, request: Request, source: Source, user: Defines, catalog: metadata.Catalog
) -> Plan:
    recipe = recipe_for(backend, request)
    origin = source.provenance
    kind: Kind
    if backend.layout == "bundled" or not source.facts.modular:
        kind, version = "bundled", catalog.version(origin.version, origin.hash, backend.name)
    else:
        kind = "core" if backend.layout == "core" else "variant" if recipe.base else "backend"
        version = catalog.version(origin.version, origin.hash)
    provable = recipe.symbol and (recipe.module or kind == "bundled")
    if backend.layout != "core" and kind != "variant" and not provable:
        raise InputError(
            f"the recipe for {backend.name} names no module or no symbol, "
            "so nothing could prove that the wheel holds it.",
            "set Recipe.module and Recipe.symbol; see docs/plugins.md",
        )
    if kind in ("backend", "variant"):
        project = metadata.accelerator(source, version, backend, recipe)
    else:
        project = metadata.bindings(source, version, backend, recipe, catalog)
    return _assemble(kind, backend, request, recipe, source, user, project)


def checks_for(core: Plan) -> Plan:
    """The wheel of test programs that goes with `core`."""
    summary = "Test programs that verify llama-cpp-python wheels"
    project = metadata.companion(manifest.CHECKS, summary, core.source, core.version)
    recipe = Recipe(defines={}, job_memory_mb=1500, cpu_minutes=2)
    # It has no CPU module, so the portable and the native core share it.
    backend = replace(core.backend, name="cpu", aliases=(), portable=True, preflight=None)
    checks = _assemble("checks", backend, core.request, recipe, core.source, {}, project)
    return replace(checks, builder=core.builder, build_image=core.build_image)


def _assemble(
    kind: Kind,
    backend: Backend,
    request: Request,
    recipe: Recipe,
    source: Source,
    user: Defines,
    project: dict[str, Any],
) -> Plan:
    defines = _defines(kind, backend, request, recipe, source, user)
    package = manifest.CORE_PACKAGE if kind in ("core", "bundled") else project["name"]
    libraries = source.library_folder if package == manifest.CORE_PACKAGE else package
    elsewhere = [path for path in (source.library_folder, *recipe.rpath) if path != libraries]
    wrapper = {
        "WHEEL_KIND": kind,
        "WHEEL_PACKAGE": package,
        "WHEEL_LIBDIR": libraries,
        "WHEEL_MODULE": recipe.module,
        "WHEEL_DEFINITION": recipe.definition,
        "WHEEL_RPATH": ";".join("../" * len(libraries.split("/")) + path for path in elsewhere),
        "LLAMA_BUILD_COMMIT": source.provenance.llama_cpp_commit[:9] or "unknown",
    }
    warnings = list(recipe.warnings)
    if kind == "bundled" and request.platform.endswith("x86_64") and backend.portable:
        warnings.append("this source has no loadable modules, so the wheel needs a CPU with AVX2.")
    return Plan(
        kind=kind,
        backend=backend,
        request=request,
        recipe=recipe,
        source=source,
        defines=defines | wrapper,
        package=package,
        project=project,
        manifest=_manifest(kind, backend, request, recipe, source, defines, project["version"]),
        tag=_tag(backend, request, recipe, defines),
        warnings=tuple(warnings),
        build_image=backend.build_images.get(request.platform, ""),
    )


def _defines(
    kind: Kind, backend: Backend, request: Request, recipe: Recipe, source: Source, user: Defines
) -> dict[str, str]:
    def available(wanted: Mapping[str, bool]) -> dict[str, str]:
        return checked({k: v for k, v in wanted.items() if k in source.facts.options}, source)

    defaults = available(_DEFAULTS)
    if kind == "bundled" and request.platform.endswith("x86_64") and backend.portable:
        prefixes = ("GGML", "LLAMA")
        defaults |= available({f"{p}_{name}": True for p in prefixes for name in _BUNDLED_X86})
    if request.platform.startswith("macos"):
        defaults["CMAKE_OSX_ARCHITECTURES"] = request.platform.partition("-")[2]
        defaults["CMAKE_OSX_DEPLOYMENT_TARGET"] = _MINIMUM_MACOS
    has_bindings = kind in ("core", "bundled")
    fixed = available(
        dict.fromkeys(source.variables.switches, False)
        | {
            "GGML_NATIVE": False,
            "LLAMA_NATIVE": False,
            "GGML_BACKEND_DL": kind != "bundled",
            "GGML_CPU": has_bindings,
            "LLAMA_BUILD_MTMD": has_bindings,
            "BUILD_SHARED_LIBS": True,
        }
    )
    fixed |= checked({**recipe.defines, **recipe.wheel_defines}, source)
    extra = checked(user, source)
    refuse_conflicts(extra, fixed, backend.name)
    return dict(sorted((defaults | extra | fixed).items()))


def _tag(backend: Backend, request: Request, recipe: Recipe, defines: Mapping[str, str]) -> str:
    system, _, machine = request.platform.partition("-")
    if system == "macos":
        major = int(defines["CMAKE_OSX_DEPLOYMENT_TARGET"].partition(".")[0])
        return f"macosx_{major}_0_{machine}"  # From macOS 11, installers know only majors.
    if system == "windows":
        return "win_amd64"
    if recipe.glibc:
        return f"manylinux_{recipe.glibc.replace('.', '_')}_{machine}"
    promise = request.toolchain == "llvm" and backend.portable
    if promise or system == "linux":
        return f"manylinux_2_28_{machine}" if promise else f"linux_{machine}"
    return request.host.tag or f"{system}_{machine}"


def _manifest(
    kind: Kind,
    backend: Backend,
    request: Request,
    recipe: Recipe,
    source: Source,
    defines: Mapping[str, str],
    version: str,
) -> dict[str, Any]:
    return {
        "format": manifest.FORMAT,
        "kind": kind,
        "backend": backend.name,
        "aliases": list(backend.aliases),
        "version": version,
        "build_number": manifest.build_number(version),
        "platform": request.platform,
        "portable": backend.portable,
        "source": asdict(source.provenance),
        "defines": {name: _without_paths(value) for name, value in defines.items()},
        "symbol": recipe.symbol,
        "modules": [],  # CMake fills this in.
        "base": recipe.base,
        "architectures": sorted(recipe.architectures),
        "minimum_driver": recipe.minimum_driver,
        "hook": dict(recipe.hook_data),
        "cpu_features": sorted(recipe.cpu_features),
        "system_libraries": dict(recipe.system_libraries),
        "runtime_libraries": list(recipe.runtime_libraries),
        "load_order": backend.load_order,
        "no_device": backend.no_device,
        "emulators": backend.emulators,
        "device_log": backend.device_log,
        "no_device_log": backend.no_device_log,
    }


def _without_paths(value: str) -> str:
    return re.sub(r"(?<![\w.])(-[ILB])?(/|[A-Za-z]:\\)[^;]*", r"\1<path>", value)
