"""Sets what cupti-trace says of the recordings that record.py made beside the programs' own figures."""

import argparse
import itertools
import json
import subprocess
from collections import Counter
from pathlib import Path

from record import BUILD


def ask(*words):
    command = [BUILD / "bin/cupti-trace", *words, "--format=json"]
    return json.loads(subprocess.run(command, capture_output=True, text=True, check=False).stdout)


def truth(name):
    return json.loads(name.with_suffix(".truth").read_text())


def judge_coverage(name, measured):
    own = truth(name) | {key: measured[key] for key in measured.keys() & {"graph time share"}}
    ours = ask("report", name, "-r", "coverage")
    cells = (
        f"{key} {ours[key]:.1%} / {value:.1%}" if isinstance(value, float) else f"{key} {ours[key]} / {value}"
        for key, value in own.items()
    )
    print(f"  {name.name:16}", ", ".join(cells))


def judge_advice(name, measured):
    advice = [one for one in ask("advise", name)["advice"] if name.name in (one["id"], "busy-eager")]
    keys = {"unused-graph": ["memory bytes", "start-up ns"], "separate-pools": ["memory bytes"]}
    for key in keys.get(name.name, ["step ns"]):
        unit, scale = ("MiB", 2**20) if key == "memory bytes" else ("us", 1000)
        before = measured["before"][key] / scale
        gain = before - measured["after"][key] / scale
        predicted = sum(one["gain"][key] or 0 for one in advice) / scale
        verdict = f"{predicted:9.0f} {predicted / gain - 1:+6.0%}" if advice else "     none"
        print(f"  {name.name:16} of {before:8.0f} {unit:3} measured {gain:8.0f} predicted {verdict}")


def judge_diffs(folder):
    same = sorted(folder.glob("same-*.ctrace"))
    pairs = [ask("diff", *pair) for pair in itertools.permutations(same, 2)]
    print(f"  of {len(pairs)} pairs of identical runs, {sum(pair['slower'] for pair in pairs)} are slower,")
    print(f"  {sum(bool(pair['cannot tell']) for pair in pairs)} cannot tell, and they name", named_in(pairs))
    halves = [(some, set(same) - set(some)) for some in itertools.combinations(same, len(same) // 2)]
    splits = [ask("diff", "--before", *before, "--after", *sorted(after)) for before, after in halves]
    slower, unknown = (sum(bool(split[key]) for split in splits) for key in ("slower", "cannot tell"))
    print(f"  of {len(splits)} ways to split them in halves, {slower} are slower and {unknown} cannot tell")
    for slow in sorted(folder.glob("slow-*.ctrace")):
        print(f"  {slow.stem} against {len(same)} runs:", named_in([ask("diff", one, slow) for one in same]))


def named_in(diffs):
    """How many of the diffs name each layer."""
    return dict(
        Counter(
            layer
            for diff in diffs
            for layer in {
                one["layer"] for part in diff["graphs"] + diff["steps"] for one in part["layer times"]
            }
        )
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+", help="of those that record.py made in its own")
    for folder in parser.parse_args().folders:
        print(folder.name)
        if not (folder / "untraced.truth").exists():
            judge_diffs(folder)
            continue
        for judge in (judge_coverage, judge_advice):
            for case, measured in truth(folder / "untraced").items():
                judge(folder / case, measured)


if __name__ == "__main__":
    main()
