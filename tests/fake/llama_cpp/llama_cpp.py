import ctypes
import os
from pathlib import Path

_base_path = Path(os.environ.get("LLAMA_CPP_LIB_PATH") or Path(__file__).parent / "lib")
_lib = ctypes.CDLL(str(_base_path / ("libllama.dll" if os.name == "nt" else "libllama.so")))

llama_backend_init = _lib.llama_backend_init
llama_supports_gpu_offload = _lib.llama_supports_gpu_offload
llama_supports_gpu_offload.restype = ctypes.c_bool
