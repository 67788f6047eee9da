"""Finds unused using-declarations and namespace aliases, which clang-tidy misses in a unity build."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
DECLARATION = re.compile(r"^ *(?:using (?:\w+::)+(\w+);|namespace (\w+) = .*)", re.MULTILINE)


def unused_in(text: str) -> list[str]:
    rest = DECLARATION.sub("", text)
    names = [using or alias for using, alias in DECLARATION.findall(text)]
    return [name for name in names if not re.search(rf"(?<![\w:]){name}\b", rest)]


if __name__ == "__main__":
    folders = ["injection", "src", "tests", "viewer-export"]
    files = sorted(file for folder in folders for file in (ROOT / folder).rglob("*.cpp"))
    faults = [f"{file}: {name} is not used" for file in files for name in unused_in(file.read_text())]
    sys.exit("\n".join(faults) or None)
