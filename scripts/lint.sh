#!/usr/bin/env bash
# Runs the formatters' checks and the linters.
# With FILE arguments, clang-tidy looks only at those.
set -euo pipefail
source "$(dirname "$0")/setup.sh"
cd "$root"

install_clang
install_pytest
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
"$cache/python-package/bin/mypy"
say "biome"
biome ci --error-on-warnings --colors=off
say "clang-tidy"
configure lint
if (($#)); then
  database=build/lint
  files=$(printf '%s\n' "$@")
else
  # Parsing the headers is most of a file's time, so a target is taken as one file.
  database=build/lint-unity
  cmake --preset lint -B $database -DCTRACE_CUDA_ROOT="$CUDA_HOME" -DCMAKE_UNITY_BUILD=ON \
    -DCMAKE_UNITY_BUILD_BATCH_SIZE=0 --log-level=WARNING >/dev/null
  find $database -name 'unity_*.cxx' -exec sed -i 's|^#include .*"$|& // NOLINT(bugprone-suspicious-include)|' {} +
  files=$(sed -n "s|^ *\"file\": \"$root/\(.*\.c[xp][xp]\)\".*|\1|p" $database/compile_commands.json |
    grep -v '^build/.*\.cpp$' | sort -u && sources '*.cu')
  python3 scripts/check_usings.py
fi
xargs -P "$(nproc)" -n 1 scripts/tidy.sh $database <<<"$files"
