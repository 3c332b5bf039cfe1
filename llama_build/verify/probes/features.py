"""Uses the bindings' features on the tiny model. Each case that ends is written down at once."""

from __future__ import annotations

import ctypes
import itertools
import json
import re
import socket
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llama_cpp
import numpy as np

MODEL = ADAPTER = ""
TOKENS = [1, *[260, 261, 262, 263, 264] * 20]


def load(**settings: Any) -> Any:
    return llama_cpp.Llama(
        MODEL, **{"verbose": False, "n_threads": 1, "n_threads_batch": 1, **settings}
    )


def greedy(llama: Any, count: int = 16, **settings: Any) -> list[int]:
    return list(
        itertools.islice(
            llama.generate(TOKENS, **{"temp": 0, "repeat_penalty": 1, **settings}), count
        )
    )


def expect(condition: object, otherwise: str) -> None:
    if not condition:
        raise AssertionError(otherwise)


def raises(call: Callable[[], object], what: str) -> str:
    try:
        call()
    except Exception as error:
        return str(error)
    raise AssertionError(f"{what} raised no error")


def speculative_decoding() -> None:
    from llama_cpp.llama_speculative import LlamaPromptLookupDecoding

    for batch in (512, 32):
        drafted = load(n_ctx=1024, n_batch=batch, draft_model=LlamaPromptLookupDecoding())
        expect(greedy(drafted) == greedy(load(n_ctx=1024, n_batch=batch)), "the text differs")


def silence() -> None:
    """Its caller looks at the output. The model is left for the interpreter's exit to free."""
    global KEPT
    KEPT = load(n_ctx=4096)  # More than it was trained for, which llama.cpp warns of.
    KEPT("abc", max_tokens=4)


def log_levels() -> None:
    seen = set()
    callback = llama_cpp.llama_log_callback(lambda level, text, _: seen.add(level))
    llama_cpp.llama_log_set(callback, ctypes.c_void_p())
    try:
        load(n_ctx=4096, use_mmap=False)
        llama_cpp.llama_model_load_from_file(b"absent", llama_cpp.llama_model_default_params())
    finally:
        llama_cpp.llama_log_set(llama_cpp._logger.llama_log_callback, ctypes.c_void_p())
    expect(seen >= {1, 2, 3, 4, 5}, f"of the levels 1 to 5, the callback got {sorted(seen)}")


def saved_state() -> None:
    first, second = load(logits_all=True), load(logits_all=True)
    first.eval(TOKENS)
    second.load_state(first.save_state())
    for llama in (first, second):
        llama.eval([270])
    rows = [llama.scores[len(TOKENS)] for llama in (first, second)]
    expect(np.allclose(rows[0], rows[1], atol=1e-4) and np.ptp(rows[0]), "it goes on differently")


def lora() -> None:
    def logits(**settings: Any) -> Any:
        llama = load(logits_all=True, **settings)
        llama.eval(TOKENS[:8])
        return llama.scores[:8].copy()

    plain = logits()
    expect(
        np.allclose(logits(lora_path=ADAPTER, lora_scale=0), plain, atol=0.1), "scale 0 changes it"
    )
    expect(np.std(logits(lora_path=ADAPTER) - plain) > 0.1, "the adapter changes nothing")


def bad_lora() -> None:
    for path in ("absent.gguf", MODEL):
        raises(lambda: load(lora_path=path), "a missing or wrong lora_path")  # noqa: B023


def grammar() -> None:
    rule = llama_cpp.LlamaGrammar.from_string('root ::= "x" [a-c]{5} "."')
    text = load()("abc", grammar=rule, max_tokens=20, temperature=0)["choices"][0]["text"]
    expect(re.fullmatch(r"x[a-c]{5}\.", text), f"it gave {text!r}")


def bad_grammar() -> None:
    raises(lambda: load()("a", grammar=llama_cpp.LlamaGrammar.from_string("root ::= (")), "it")


def bad_token() -> None:
    llama = load()
    for token in (llama.n_vocab(), -5):
        raises(lambda: llama.detokenize([token]), "an id out of range")  # noqa: B023


def penalties() -> None:
    plain, varied = greedy(load(), 48), greedy(load(), 48, frequency_penalty=100.0)
    expect(len(set(varied)) == 48 > len(set(plain)), "frequency_penalty lets tokens repeat")
    expect(greedy(load(), 48, repeat_penalty=50.0) != plain, "repeat_penalty changes nothing")


def chat_template() -> None:
    llama = load()
    answer = llama.create_chat_completion([{"role": "user", "content": "abc"}], max_tokens=1)
    wanted = llama.tokenize(b"abc.reply", add_bos=False)
    given = llama.input_ids[: answer["usage"]["prompt_tokens"]].tolist()
    expect(given == wanted, "the prompt is not the template's, with its generation prompt")
    refused = raises(
        lambda: llama.create_chat_completion([{"role": "system", "content": "a"}]),
        "raise_exception",
    )
    expect("no system role" in refused, f"raise_exception gave: {refused}")


def embeddings() -> None:
    llama = load(embedding=True, pooling_type=llama_cpp.LLAMA_POOLING_TYPE_MEAN)
    one, other, again = np.array([*llama.embed(["abc abc", "xyz"]), llama.embed("abc abc")])
    expect(
        one.size == llama.n_embd() and np.std(one - again) < 0.05 < np.std(one - other),
        "they do not follow the text",
    )


def multimodal() -> None:
    import llama_cpp.mtmd_cpp as mtmd

    expect(mtmd.mtmd_default_marker().startswith(b"<"), "libmtmd gave no marker")


def truncated_model() -> None:
    whole = Path(MODEL).read_bytes()
    for length in (10, 5000, len(whole) - 9000):
        Path("cut.gguf").write_bytes(whole[:length])
        raises(lambda: llama_cpp.Llama("cut.gguf", verbose=False), "a cut model")


def server() -> None:
    import openai
    import uvicorn
    from llama_cpp.server.app import create_app
    from llama_cpp.server.settings import Settings

    app = create_app(settings=Settings(model=MODEL, verbose=False))
    running = uvicorn.Server(uvicorn.Config(app, log_level="error"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=running.run, args=[[listener]], daemon=True).start()
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
        direct = openai.DefaultHttpxClient(trust_env=False)
        create = openai.OpenAI(
            base_url=address, api_key="unused", http_client=direct
        ).chat.completions.create
        asked: Any = {
            "model": "tiny",
            "messages": [{"role": "user", "content": "abc"}],
            "temperature": 0,
        }
        asked["extra_body"] = {"grammar": "root ::= [a-z]{8}"}
        whole = create(**asked).choices[0].message.content
        pieces = "".join(
            chunk.choices[0].delta.content or "" for chunk in create(**asked, stream=True)
        )
        running.should_exit = True
        time.sleep(0.3)
    expect(len(whole) == 8 and whole == pieces, f"it answered {whole!r}, and streamed {pieces!r}")


def llguidance_masks() -> None:
    import llguidance
    import llguidance.llamacpp
    import llguidance.numpy

    llama = load(vocab_only=True)
    tokenizer = llguidance.llamacpp.lltokenizer_from_vocab(llama._model.vocab)
    matcher = llguidance.LLMatcher(
        tokenizer, llguidance.LLMatcher.grammar_from_regex("[ab][cd][ef]")
    )
    pieces = [llama.detokenize([token]) for token in range(llama.n_vocab())]
    masks = llguidance.numpy.allocate_token_bitmask(3, len(pieces))
    work = [(matcher, 0, [pieces.index(b"a"), pieces.index(b"d")])]
    llguidance.numpy.fill_next_token_bitmask_par_with_draft_tokens(
        llguidance.LLExecutor(), work, masks
    )
    bits = np.unpackbits(masks.view(np.uint8), axis=1, bitorder="little")
    allowed = [b"".join(sorted({pieces[token] for token in np.flatnonzero(row)})) for row in bits]
    expect(allowed == [b"ab", b"cd", b"ef"], f"the masks allow {allowed}")


def main(model: str, adapter: str, cases: list[str]) -> None:
    global MODEL, ADAPTER
    MODEL, ADAPTER = model, adapter
    sys.path.insert(0, str(Path("clients").absolute()))
    outcomes = {}
    for case in cases:
        outcomes[case] = ""
        try:
            globals()[case]()
        except Exception as error:
            kind = "" if isinstance(error, AssertionError) else f"{type(error).__name__}: "
            outcomes[case] = f"{kind}{error}"[:200] or "it failed"
        Path(sys.argv[2]).write_text(json.dumps(outcomes))


KEPT: Any = None

if __name__ == "__main__":
    main(**json.loads(sys.argv[1]))
