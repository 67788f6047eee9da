"""Checks the include table of docs/architecture.md: which folder may include which."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# A folder may also include what those that it names may.
MAY_INCLUDE = {
    "src/options": [],
    "src/recording": [],
    "injection": ["src/options", "src/recording"],
    "src/symbols": ["src/recording"],
    "src/model": ["src/recording"],
    "src/analysis": ["src/model"],
    "src/report": ["src/analysis"],
    "viewer-export": ["src/report"],
    "src/cli": ["src/options", "src/symbols", "viewer-export"],
}
READING_SIDE = {"recording/reader.h", "recording/describe.h", "recording/finished_writer.h"}
VENDOR = re.compile(r"cuda|cupti|nvtx|vulkan", re.IGNORECASE)
INCLUDE = re.compile(r'\s*#\s*include\s*([<"])([^>"]+)')


def allowed(folder: str) -> set[str]:
    return {folder}.union(*(allowed(other) for other in MAY_INCLUDE[folder]))


def folder_of(path: str) -> str | None:
    return next((name for name in MAY_INCLUDE if path.startswith(name + "/")), None)


def is_allowed(folder: str, bracket: str, header: str) -> bool:
    if bracket == "<":
        return folder == "injection" or not VENDOR.search(header)
    if folder == "injection" and header in READING_SIDE:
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
