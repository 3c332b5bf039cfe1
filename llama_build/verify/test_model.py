"""Writes a tiny Llama with seeded random weights, so that the gate needs no download."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

import gguf
import numpy as np
import numpy.typing as npt

ADAPTER = "adapter.gguf"
K_QUANT_MODEL = "tiny-k-quants.gguf"

_Type = gguf.GGMLQuantizationType
_WIDTH, _HIDDEN, _LAYERS, _HEADS, _KV_HEADS = 256, 512, 3, 4, 2
_KV_WIDTH = _WIDTH // _HEADS * _KV_HEADS
_LORA_RANK = 32
_CHAT_TEMPLATE = (
    "{% for message in messages %}"
    "{% if message.role == 'system' %}{{ raise_exception('no system role') }}{% endif %}"
    "{{ message.content }}.{% endfor %}{% if add_generation_prompt %}reply{% endif %}"
)
# Each matrix has its rows, columns and type. The types vary, so the logits depend on many kernels.
_MATRICES = {
    "attn_q": (_WIDTH, _WIDTH, _Type.Q8_0),
    "attn_k": (_KV_WIDTH, _WIDTH, _Type.F16),
    "attn_v": (_KV_WIDTH, _WIDTH, _Type.F32),
    "attn_output": (_WIDTH, _WIDTH, _Type.Q8_0),
    "ffn_gate": (_HIDDEN, _WIDTH, _Type.Q4_0),
    "ffn_up": (_HIDDEN, _WIDTH, _Type.Q5_0),
    "ffn_down": (_WIDTH, _HIDDEN, _Type.Q4_1),
}
_K_QUANT_TENSORS = {
    "blk.1.ffn_gate": _Type.Q6_K,
    "blk.1.ffn_up": _Type.Q5_K,
    "blk.1.ffn_down": _Type.Q4_K,
}
# This is the standard deviation of the weights in a block of random bytes whose scale is 1.
_RANDOM_BLOCK_DEVIATION = {_Type.Q4_K: 258, _Type.Q5_K: 527, _Type.Q6_K: 1367}


def write(path: Path) -> None:
    """Writes the model. Beside it go a LoRA adapter, and a variant with K-quants in one layer."""
    random = np.random.RandomState(1)  # NumPy never changes this generator's stream.
    _write_model(path, random, {})
    _write_adapter(path.with_name(ADAPTER), random)
    _write_model(path.with_name(K_QUANT_MODEL), random, _K_QUANT_TENSORS)


def random_matrix(
    random: np.random.RandomState, rows: int, columns: int, tensor_type: _Type, deviation: float = 0
) -> npt.NDArray[np.generic]:
    """Returns random weights, packed as this type. By default they keep a vector's magnitude."""
    deviation = deviation or columns**-0.5
    if tensor_type not in _RANDOM_BLOCK_DEVIATION:
        values = random.normal(0, deviation, (rows, columns)).astype(np.float32)
        return gguf.quantize(values, tensor_type)
    # The gguf package cannot quantise to K-quants, but any bytes make a valid block.
    weights_per_block, bytes_per_block = gguf.GGML_QUANT_SIZES[tensor_type]
    blocks = random.randint(0, 256, (rows, columns // weights_per_block, bytes_per_block), np.uint8)
    scale = deviation / _RANDOM_BLOCK_DEVIATION[tensor_type]
    halves = blocks.view(np.float16)
    if tensor_type == _Type.Q6_K:
        halves[..., -1] = scale
    else:  # The second scale is that of the offsets, and centres the weights on zero.
        mean_weight = 7.5 if tensor_type == _Type.Q4_K else 15.5
        halves[..., :2] = (scale, scale * mean_weight)
    return blocks.reshape(rows, -1)


def _write_model(
    path: Path, random: np.random.RandomState, type_overrides: Mapping[str, _Type]
) -> None:
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_name("llama-build tiny model")
    writer.add_context_length(2048)
    writer.add_embedding_length(_WIDTH)
    writer.add_feed_forward_length(_HIDDEN)
    writer.add_block_count(_LAYERS)
    writer.add_head_count(_HEADS)
    writer.add_head_count_kv(_KV_HEADS)
    writer.add_rope_dimension_count(_WIDTH // _HEADS)
    writer.add_layer_norm_rms_eps(1e-5)
    vocabulary_size = add_vocabulary(writer)
    writer.add_chat_template(_CHAT_TEMPLATE)

    def add_matrix(
        name: str, rows: int, columns: int, tensor_type: _Type, deviation: float = 0
    ) -> None:
        tensor_type = type_overrides.get(name, tensor_type)
        weights = random_matrix(random, rows, columns, tensor_type, deviation)
        writer.add_tensor(f"{name}.weight", weights, raw_dtype=tensor_type)

    def add_norm(name: str) -> None:
        writer.add_tensor(f"{name}.weight", random.uniform(0.5, 1.5, _WIDTH).astype(np.float32))

    add_matrix("token_embd", vocabulary_size, _WIDTH, _Type.F16, deviation=1)
    for layer in range(_LAYERS):
        add_norm(f"blk.{layer}.attn_norm")
        add_norm(f"blk.{layer}.ffn_norm")
        for name, (rows, columns, tensor_type) in _MATRICES.items():
            add_matrix(f"blk.{layer}.{name}", rows, columns, tensor_type)
    add_norm("output_norm")
    add_matrix("output", vocabulary_size, _WIDTH, _Type.Q8_0)
    save(writer)


def _write_adapter(path: Path, random: np.random.RandomState) -> None:
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_type("adapter")
    writer.add_string("adapter.type", "lora")
    writer.add_float32("adapter.lora.alpha", _LORA_RANK)
    for half, shape in (("a", (_LORA_RANK, _WIDTH)), ("b", (_WIDTH, _LORA_RANK))):
        values = random.normal(0, 0.1, shape).astype(np.float32)
        writer.add_tensor(f"blk.0.attn_output.weight.lora_{half}", values)
    save(writer)


def save(writer: gguf.GGUFWriter) -> None:
    """Writes all that has been added to the writer, and closes its file."""
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def add_vocabulary(writer: gguf.GGUFWriter) -> int:
    """Adds special tokens, a token for each byte, and some letters. Returns their number."""
    token_types = {"<unk>": gguf.TokenType.UNKNOWN}
    token_types |= dict.fromkeys(("<s>", "</s>"), gguf.TokenType.CONTROL)
    token_types |= dict.fromkeys((f"<0x{byte:02X}>" for byte in range(256)), gguf.TokenType.BYTE)
    letters = "\u2581abcdefghijklmnopqrstuvwxyz.,"
    token_types |= dict.fromkeys(letters, gguf.TokenType.NORMAL)
    writer.add_tokenizer_model("llama")
    writer.add_token_list(list(token_types))
    writer.add_token_types(list(token_types.values()))
    writer.add_token_scores([0.0] * len(token_types))
    writer.add_unk_token_id(0)
    writer.add_bos_token_id(1)
    writer.add_eos_token_id(2)
    return len(token_types)
