#!/usr/bin/env bash
# Runs clang-tidy on one file, for lint.sh.
set -euo pipefail
file=$1

if [[ $file == *.cu ]] && grep -q '"file": ".*\.cu"' build/lint/compile_commands.json; then
  # nvcc's command line means nothing to clang.
  arguments=(-- -x cuda --cuda-host-only --cuda-path="$CUDA_HOME" -nocudalib -std=c++17 -w
    --sysroot=/ --gcc-install-dir="$(dirname "$(g++ -print-libgcc-file-name)")")
elif grep -q "\"file\": \".*/$file\"" build/lint/compile_commands.json; then
  arguments=(-p build/lint --extra-arg=-Wno-unknown-warning-option --extra-arg=-Wno-error)
else
  echo "$file is not built without nvcc, and was not checked"
  exit
fi
clang-tidy --quiet "$file" "${arguments[@]}" 2>&1 | { grep -v ' generated' || true; }
