"""Each check that needs the real library, shown failing."""

from pathlib import Path

import pytest
from support import build, checks, rewrite, swap

pytestmark = pytest.mark.real

WRAPPED = """
_load = llama_model_load_from_file
_kept = []
def llama_model_load_from_file(path, params):
    tell = ctypes.cast(params.progress_callback, llama_progress_callback)
    {}
    return _load(path, params)
"""


@pytest.mark.parametrize(
    ("sabotage", "words"),
    [
        (
            "params.progress_callback = llama_progress_callback(lambda f, d: tell(f, d) or True)",
            "still gave a model",
        ),
        (
            "params.progress_callback = llama_progress_callback(lambda *a: tell(*a) or tell(*a))",
            "was called again",
        ),
        ("_kept.append(open(path))", "leaked 50 file handles"),
        ("_kept.append(bytearray(100_000))", "heap bytes"),
    ],
)
def test_load_cancel_fails_when(wheels, real, tmp_path, sabotage, words):
    def edit(files):
        files["llama_cpp/llama_cpp.py"] += WRAPPED.format(sabotage).encode()

    wheel = rewrite(wheels["core"], tmp_path, edit)
    assert (
        words in checks(wheel, "--only", "load-cancel", env=real, status=5)["load-cancel"]["detail"]
    )


@pytest.mark.parametrize("content", [None, b"junk" * 100])
def test_a_missing_or_junk_model_fails(wheels, real, content):
    if content:
        Path("m.gguf").write_bytes(content)
    found = checks(
        wheels["core"], "--only=load-cancel,inference", "--model=m.gguf", env=real, status=5
    )
    assert found["load-cancel"]["status"] == found["inference"]["status"] == "failed"


def test_inference_notices_slightly_wrong_positions(wheels, real, tmp_path):
    def edit(files):
        old = b"rope_freq_base if rope_freq_base != 0.0 else 0"
        swap(files, "llama_cpp/llama.py", old, b"8000.0")

    wheel = rewrite(wheels["core"], tmp_path, edit)
    found = checks(wheel, "--only", "inference", env=real, status=5)
    assert "differ from NumPy" in found["inference"]["detail"]


def test_a_wrong_kernel_fails_kernels_and_inference(wheels, real):
    flag = f"-DCMAKE_CXX_FLAGS=-include '{Path(__file__).with_name('wrong_sgemm.h')}'"
    _, wrong = build("blas", flag, "--no-verify", env=real)
    found = checks(wrong, env=real, status=5)
    assert [name for name, check in found.items() if check["status"] == "failed"] == [
        "kernels",
        "inference",
    ]
    assert "cases failed, first MUL_MAT" in found["kernels"]["detail"]


def test_layers_that_stay_on_the_cpu_fail(wheels, real, tmp_path):
    def edit(files):
        swap(files, "llama_cpp/llama.py", b"0x7FFFFFFF if n_gpu_layers", b"0 if n_gpu_layers")

    rewrite(wheels["core"], tmp_path, edit)
    wheel = rewrite(wheels["rpc"], tmp_path, lambda files: None)
    found = checks(wheel, "--only", "inference", env=real, status=5)
    assert "layers were offloaded" in found["inference"]["detail"]
