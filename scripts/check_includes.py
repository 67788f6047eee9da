"""Checks the include table of docs/architecture.md: which folder may include which."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# A folder may also include what those that it names may. A name can also stand for a .h and .cpp pair, and
# the first that matches counts.
MAY_INCLUDE = {
    "src/options": [],
    "src/recording": [],
    "injection/host": [],
    "injection/output": ["injection/host", "src/options", "src/recording"],
    "injection/origins": ["injection/output"],
    "injection/tracer": ["injection/origins"],
    "injection/cuda/decode/arguments": ["src/recording"],
    "injection/frameworks": ["injection/origins"],
    "injection/cuda": ["injection/frameworks", "injection/cuda/decode/arguments"],
    "injection/preload": [],
    "injection/wrappers": ["injection/cuda", "injection/preload", "injection/tracer"],
    "injection/cupti": ["injection/wrappers"],
    "injection/vulkan": ["injection/tracer", "injection/cuda/decode/arguments"],
    "injection/entry_points": ["injection/cupti"],
    "src/symbols": ["src/recording"],
    "src/model": ["src/recording"],
    "src/loading": ["src/model", "src/options", "src/symbols"],
    "src/analysis": ["src/model"],
    "src/report": ["src/analysis"],
    "src/tables": ["src/report"],
    "viewer-export": ["src/report"],
    "src/cli": ["src/loading", "src/tables", "viewer-export"],
}
READING_SIDE = {f"recording/{name}.h" for name in ["decoder", "describe", "finished_writer", "reader"]}
# Who may include the system headers with these words in their names.
GPU_HEADERS = {
    "cupti": ["injection/cuda", "injection/cupti"],
    "cuda": ["injection/cuda", "injection/cuda/decode/arguments", "injection/cupti", "injection/wrappers"],
    "nvtx": ["injection/origins"],
    "vulkan": ["injection/vulkan"],
}
INCLUDE = re.compile(r'\s*#\s*include\s*([<"])([^>"]+)')


def allowed(folder: str) -> set[str]:
    return {folder}.union(*(allowed(other) for other in MAY_INCLUDE[folder]))


def folder_of(path: str) -> str | None:
    return next((name for name in MAY_INCLUDE if path.startswith((name + "/", name + "."))), None)


def is_allowed(folder: str, bracket: str, header: str) -> bool:
    if bracket == "<":
        return all(folder in folders for word, folders in GPU_HEADERS.items() if word in header.lower())
    if folder.startswith("injection") and header in READING_SIDE:
        return False
    return (folder_of(header) or folder_of("src/" + header)) in allowed(folder)


def violations() -> Iterator[str]:
    for top in ("src", "injection", "viewer-export"):
        for file in sorted([*(ROOT / top).rglob("*.h"), *(ROOT / top).rglob("*.cpp")]):
            name = file.relative_to(ROOT).as_posix()
            folder = folder_of(name)
            if folder is None:
                yield f"{name}: its folder is not in the table"
                continue
            for number, line in enumerate(file.read_text().splitlines(), 1):
                match = INCLUDE.match(line)
                if match and not is_allowed(folder, match[1], match[2]):
                    yield f"{name}:{number}: {folder} may not include {match[2]}"


if __name__ == "__main__":
    sys.exit("\n".join(violations()) or 0)
