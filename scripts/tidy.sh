#!/usr/bin/env bash
# Runs clang-tidy for lint.sh: scripts/tidy.sh BUILD_FOLDER FILE
set -euo pipefail
database=$1
file=$2

if [[ $file == *.cu ]] && grep -q '"file": ".*\.cu"' "$database/compile_commands.json"; then
  # nvcc's command line means nothing to clang.
  arguments=(-- -x cuda --cuda-host-only --cuda-path="$CUDA_HOME" -nocudalib -std=c++17 -w
    --sysroot=/ --gcc-install-dir="$(dirname "$(g++ -print-libgcc-file-name)")")
elif grep -q "\"file\": \".*/$file\"" "$database/compile_commands.json"; then
  arguments=(-p "$database" --extra-arg=-Wno-unknown-warning-option --extra-arg=-Wno-error)
else
  echo "$file is not built without nvcc, and was not checked"
  exit
fi
clang-tidy --quiet "$file" "${arguments[@]}" 2>&1 | { grep -v ' generated' || true; }
