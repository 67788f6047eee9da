#!/usr/bin/env bash
# Fails if a program or library under FOLDER needs more of a machine than glibc 2.28 and the libgcc_s of GCC 7.
set -euo pipefail
source "$(dirname "$0")/setup.sh"
(($# == 1)) || fail "usage: scripts/check-portable.sh FOLDER"
folder=$1

is_at_most() { printf '%s\n' "$1" "$2" | sort --version-sort --check=quiet; }

# is_met KIND VALUE: for a library, a run path or a symbol version, as objdump lists them.
is_met() {
  case $1:$2 in
    NEEDED:lib[cm].so.6 | NEEDED:libdl.so.2 | NEEDED:libpthread.so.0 | NEEDED:librt.so.1 | NEEDED:ld-linux*) ;;
    NEEDED:libgcc_s.so.1) ;;
    NEEDED:*) [[ -n $(find "$folder" -name "$2") ]] ;;
    *PATH:*) [[ $2 == \$ORIGIN* && $2 != *:* ]] ;;
    0x*:GLIBC_[0-9]*) is_at_most "$2" GLIBC_2.28 ;;
    0x*:GCC_*) is_at_most "$2" GCC_7.0.0 ;;
    0x*:GLIBC* | 0x*:CXXABI*) false ;;
  esac
}

checked=0 unmet=0
while IFS= read -r -d '' file; do
  cmp --silent --bytes=4 "$file" <(printf '\177ELF') || continue
  checked=$((checked + 1))
  needs=$(objdump -p "$file" | awk '/^Version References/ { versions = 1 } /NEEDED|PATH/ || versions { print $1, $NF }')
  while read -r kind value; do
    is_met "$kind" "$value" && continue
    echo "$file needs $value" >&2
    unmet=$((unmet + 1))
  done <<<"$needs"
done < <(find "$folder" -type f -print0)
((checked)) || fail "there is no program or library under $folder"
((unmet == 0)) || fail "a machine with glibc 2.28 may lack those"
