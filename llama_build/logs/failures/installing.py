"""Known failures of the shell and of pip, before anything is compiled."""

from llama_build.plugin import KnownFailure

_VARIABLE = r"(?:CMAKE_\w+|FORCE_CMAKE|(?:GGML|LLAMA)_\w+|[A-Z]*CXX|CC)"
# The start of cmd's "is not recognized", in the other languages that reports come in.
_NOT_A_COMMAND = (
    "(?:은\\(는\\) 내부|不是内部|不是內部|no se reconoce|n'est pas reconnu"
    "|ist entweder falsch|não é reconhecido|non è riconosciuto|не является|は、内部コマンド)"
)
_WHEEL = r"llama_cpp_\w+-\d[\w.+%-]*\.whl"

FAILURES = (
    KnownFailure(
        (
            rf"['\"](?:\$env:)?(?:{_VARIABLE}|export)['\"] is not recognized as an internal",
            rf"CMAKE_ARGS['\"]\s*{_NOT_A_COMMAND}",
            rf"export['\"]\s*{_NOT_A_COMMAND}",
            r"\$env:\w+[^\n]* The filename, directory name, or volume label syntax is incorrect",
            r"Invalid requirement: \"'llama.cpp.python",
        ),
        cause="Another shell's syntax was typed into cmd.",
        fix='In cmd, write set "CMAKE_ARGS=..." on a line of its own, and quote only with ". '
        'To convert a line: llama-build translate --shell cmd "YOUR FLAGS"',
        examples=(
            "'FORCE_CMAKE' is not recognized as an internal or external command,",
            'Der Befehl "export" ist entweder falsch geschrieben oder',
            "'CMAKE_ARGS'은(는) 내부 또는 외부 명령",
            "$env:FORCE_CMAKE=1\nThe filename, directory name, or volume label syntax is incorrect",
            "ERROR: Invalid requirement: \"'llama-cpp-python[server]'\"",
        ),
    ),
    KnownFailure(
        (
            rf"The term '(?:{_VARIABLE}=[^']*|export)' is not recognized",
            rf"ObjectNotFound: \((?:{_VARIABLE}=|export:String)",
            r"The token '&&' is not a valid statement separator",
            # In any language, it repeats the command, and then lists what that is not.
            r"CMAKE_ARGS=[^\n]{1,400} : [^\n]{1,500}cmdlet",
            r"Set-Variable\s?: A positional parameter cannot be found",
        ),
        cause="Another shell's syntax was typed into PowerShell.",
        fix="In PowerShell, write $env:CMAKE_ARGS = '...' on a line of its own. "
        "To convert a line: llama-build translate --shell powershell 'YOUR FLAGS'",
        examples=(
            "The term 'CMAKE_ARGS=-DGGML_NATIVE=off' is not recognized as the name of a cmdlet",
            "+ CategoryInfo : ObjectNotFound: (FORCE_CMAKE=1:String) [], CommandNotFoundException",
            "The token '&&' is not a valid statement separator in this version.",
            'CMAKE_ARGS=-DGGML_NATIVE=off : 无法将"CMAKE_ARGS=-DGGML_NATIVE=off"项识别为 cmdlet',
            "Set-Variable : A positional parameter cannot be found that accepts argument 'pip'.",
        ),
    ),
    KnownFailure(
        (
            r"CMAKE_ARGS(?:=[^\n:]*)?: (?:command )?not found",
            r"command not found: :?CMAKE_ARGS",
        ),
        cause="The shell took CMAKE_ARGS for a command: this is PowerShell's syntax, or it has "
        "spaces around the =.",
        fix="Write export CMAKE_ARGS='...' on a line of its own. "
        "To convert a line: llama-build translate 'YOUR FLAGS'",
        examples=("bash: :CMAKE_ARGS: command not found", "zsh: command not found: CMAKE_ARGS"),
    ),
    KnownFailure(
        (r"CMAKE_ARGS=[^\n:]*: Command not found\.", r"In fish, please use \Wset CMAKE_ARGS"),
        cause="sh's syntax was typed into csh or fish.",
        fix="Put env before it: env CMAKE_ARGS='...' pip install llama-cpp-python",
        examples=(
            "CMAKE_ARGS=-DGGML_NATIVE=off: Command not found.",
            "fish: Unsupported use of '='. In fish, please use 'set CMAKE_ARGS -DA=1'.",
        ),
    ),
    KnownFailure(
        (
            r"no such option: -D\b",
            r"-D(?:GGML|LLAMA|CMAKE)_\w+=\S*: not a valid identifier",
            r"-D(?:GGML|LLAMA|CMAKE)_\w+=\S*: command not found",
        ),
        cause="A -D flag stands outside the quotes of CMAKE_ARGS, so CMake never saw it.",
        fix="Put every flag inside the quotes, as this does: llama-build translate 'YOUR FLAGS'",
        examples=(
            "no such option: -D",
            "export: `-DGGML_AVX2=off': not a valid identifier",
            "bash: -DGGML_AVX2=off: command not found",
        ),
    ),
    KnownFailure(
        r"no matches found: llama.cpp.python\[",
        cause="zsh took the brackets of the extra for a file pattern.",
        fix='Quote the name: pip install "llama-cpp-python[server]"',
        examples=("zsh: no matches found: llama-cpp-python[server]",),
    ),
    KnownFailure(
        (
            rf"{_WHEEL} is not a supported wheel on this platform",
            rf"dependency is incompatible with the current platform: \S*{_WHEEL}",
            r"llama.cpp.python\S*(?: \S+){0,20}? have a source distribution or wheel for the "
            r"current platform",
            r"llama.cpp.python\S*(?: \S+){0,20}? no wheels with a matching",
        ),
        cause="The wheel's tags are for another Python version, system, processor or glibc.",
        fix="Take a wheel with a tag that python -m pip debug --verbose lists, or build one: "
        "llama-build install",
        examples=(
            "llama_cpp_python-0.3.4-cp310-cp310-linux_x86_64.whl is not a supported wheel on "
            "this platform.",
            "A path dependency is incompatible with the current platform: "
            "llama_cpp_python-0.3.4-cp312-cp312-win_amd64.whl",
            "Distribution `llama-cpp-python==0.3.4` can't be installed because it doesn't have a "
            "source distribution or wheel for the current platform",
            "Because llama-cpp-python==0.3.4 has no wheels with a matching Python ABI tag",
        ),
    ),
    KnownFailure(
        (
            r"zlib\.error: Error -3 while decompressing data",
            r"BadZipFile: Bad (?:CRC-32|magic number) for file",
            r"Wheel \Wllama.cpp.\w+\W located at \S+ is invalid",
            r"Failed to extract archive:? llama_cpp_",
            r"llama.cpp.python[\s\S]{1,200}Failed to extract archive(?!:)",
            r"llama_cpp_\w+-\d[\s\S]{1,1200}BadZipFile: File is not a zip file",
        ),
        cause="The wheel is damaged: it was published so, or its download was cut.",
        fix="Try once more with --no-cache-dir. Then take another version, or build one: "
        "llama-build install",
        examples=(
            "zlib.error: Error -3 while decompressing data: invalid block type",
            "zipfile.BadZipFile: Bad CRC-32 for file 'lib/libggml.dylib'",
            "ERROR: Wheel 'llama-cpp-python' located at /tmp/a.whl is invalid.",
            "Failed to extract archive: llama_cpp_python-0.3.5-cp312-cp312-macosx_11_0_arm64.whl",
            "Failed to download `llama-cpp-python==0.3.5`\nCaused by: Failed to extract archive",
            "Processing llama_cpp_python-0.3.5.whl\nzipfile.BadZipFile: File is not a zip file",
        ),
    ),
    KnownFailure(
        (
            r"llama_cpp_[^\n]{1,100} is not a valid wheel filename",
            r"Invalid wheel filename [^\n]{1,60}llama_cpp_",
        ),
        cause="The wheel's file was renamed, perhaps by the browser, and pip reads its tags there.",
        fix="Give the file its original name again.",
        examples=(
            "ERROR: llama_cpp_python-0.3.16 (1).whl is not a valid wheel filename.",
            "Invalid wheel filename (wrong number of parts): 'llama_cpp_python'",
        ),
    ),
    KnownFailure(
        (r"No module named \Wscikit_build_core\b", r"Cannot import \Wscikit_build_core\.build"),
        cause="This Python does not see pip's isolated build environment. It is an embedded "
        "Python, such as ComfyUI portable's, or pip was given --no-build-isolation.",
        fix="Install a wheel; or first run, with that same Python: "
        "python -m pip install scikit-build-core",
        examples=(
            "ModuleNotFoundError: No module named 'scikit_build_core'",
            "BackendUnavailable: Cannot import 'scikit_build_core.build'",
        ),
    ),
    KnownFailure(
        r"No such file or directory: \W[A-Za-z]:[^\n]{0,200}vendor[\\/]+llama\.cpp[^\n]{60}",
        cause="A path inside the source archive is too long for Windows.",
        fix="Point TMP at a short folder, or enable long paths in Windows.",
        examples=(
            r"[Errno 2] No such file or directory: 'C:\Temp\pip-install\vendor\llama.cpp\tools"
            r"\server\webui\src\lib\components\app\chat\ChatAttachments\Preview.svelte'",
        ),
    ),
    KnownFailure(
        r"No matching distribution found for llama.cpp.python",
        kind="symptom",
        cause="The index has no such version for this Python and system, or it was not reached.",
        fix="Check the version and the index's address, or build a wheel: llama-build install",
        examples=("ERROR: No matching distribution found for llama-cpp-python==0.3.9",),
    ),
    KnownFailure(
        r"No module named \Wllama_cpp['\"]",
        kind="symptom",
        cause="llama-cpp-python is not installed in the Python that ran. Its install failed, or "
        "went into another environment.",
        fix="Install it into that Python: llama-build install --python PATH",
        # These lines mean that an install did run, and failed for a reason that is not known.
        unless=(r"Failed building wheel for \W?llama.cpp", r"Failed to build \W?llama.cpp"),
        examples=("ModuleNotFoundError: No module named 'llama_cpp'",),
    ),
)
