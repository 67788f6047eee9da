#!/usr/bin/env bash
# Runs the formatters' checks and the linters.
# With FILE arguments, clang-tidy looks only at those.
set -euo pipefail
source "$(dirname "$0")/setup.sh"
cd "$root"

install_clang
PATH=$cache/lint/bin:$PATH

sources() {
  local pattern
  for pattern; do find .ci examples injection scripts src tests viewer-export -type f -name "$pattern"; done | sort
}

say "include table"
python3 scripts/check_includes.py
say "clang-format"
sources '*.cpp' '*.h' '*.cu' '*.cuh' | xargs clang-format --dry-run --Werror
say "shellcheck"
sources '*.sh' run | xargs shellcheck --external-sources --source-path=SCRIPTDIR
say "ruff and mypy"
ruff check --quiet .
ruff format --check --quiet .
mypy
say "biome"
biome ci --error-on-warnings --colors=off
say "clang-tidy"
configure lint
if (($#)); then printf '%s\n' "$@"; else sources '*.cpp' '*.cu'; fi |
  xargs -P "$(nproc)" -n 1 scripts/tidy.sh
