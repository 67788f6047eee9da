#!/usr/bin/env bash
# Installs what is missing and builds build/release/bin/cupti-trace and build/release/lib/libcupti_trace.so.
set -euo pipefail
source "$(dirname "$0")/setup.sh"

build release
