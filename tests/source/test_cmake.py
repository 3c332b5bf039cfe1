from hypothesis import given
from hypothesis import strategies as st

from llama_build.source import cmake

NAMES = st.from_regex(r"GGML_[A-Z0-9_]{1,8}", fullmatch=True)
NOISE = st.sampled_from(
    [
        "\n",
        "# option(NO_LINE)\n",
        "#[[ option(NO_BLOCK)\n]]",
        'message("option(NO) # \\" (")',
        "if((A))",
    ]
)
FORMS = st.sampled_from(
    ['option({} "a (b) #c" ON)', "OPTION (\n {})", 'set   ({} "" CACHE STRING "x")']
)


@given(st.lists(st.tuples(NAMES, FORMS, NOISE)))
def test_exactly_the_declared_options_are_found(declarations):
    text = "".join(noise + form.format(name) for name, form, noise in declarations)
    assert cmake.variables([text]).options == sorted({name for name, _, _ in declarations})


@given(st.text('option()#[]="\\ \nA${}'))
def test_any_text_can_be_read(text):
    assert all(name.isidentifier() for name in cmake.variables([text]).options)


def test_renames_switches_and_undeclared_variables_are_told_apart():
    found = cmake.variables(
        [
            "option(GGML_X) option(GGML_CPU) ggml_add_backend(x) ggml_add_backend(CPU)",
            "llama_option_depr(WARNING LLAMA_X GGML_X) if(GPU_TARGETS) set(P 1 CACHE INTERNAL x)",
        ]
    )
    assert found == cmake.Variables(
        ["GGML_CPU", "GGML_X"], ["GPU_TARGETS"], {"LLAMA_X": "GGML_X"}, ["GGML_X"]
    )
