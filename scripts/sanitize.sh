#!/usr/bin/env bash
# Runs the stand-in and Vulkan tests of build/dev against libraries and programs that are built with sanitizers.
# These builds also check the order of the locks.
set -euo pipefail
source "$(dirname "$0")/setup.sh"
cd "$root"
find_cuda

# The last three only repeat one launch very many times.
left_out='^(Jobs|Python)|LateSamples|TimingEnds|LastUpdateOutlasts'

# LeakSanitizer can misread the bounds of a loaded library's thread-local storage under newer glibc, and crash.
run_tests() {
  CTRACE_TEST_SANITIZED=$folder ASAN_OPTIONS=log_path=$folder/report:intercept_tls_get_addr=0:verify_asan_link_order=0 \
    UBSAN_OPTIONS=log_path=$folder/report \
    TSAN_OPTIONS="log_path=$folder/report atexit_sleep_ms=0 suppressions=$root/tests/vulkan/suppressions.txt" \
    at_fixed_addresses ctest --preset dev --label-regex "$1" --exclude-regex "$left_out"
}

for sanitizers in address,undefined thread; do
  folder=$root/build/${sanitizers%%,*}
  # This one puts a frame of its own on top of each stack, which is then taken for the origin.
  [[ $sanitizers == thread ]] && left_out+='|Layer.LaunchIsDecoded|Layer.FailedCall|Light.SeesEachRoute'
  say "testing the library and the Vulkan layer under the $sanitizers sanitizers"
  cmake --preset dev -B "$folder" -DCTRACE_CUDA_ROOT="$CUDA_HOME" -DCTRACE_SANITIZE="$sanitizers" -DCTRACE_WERROR=OFF \
    -DCMAKE_CXX_FLAGS_RELEASE="-O1 -g1" -DCMAKE_UNITY_BUILD_BATCH_SIZE=0 --log-level=WARNING
  rm -f "$folder/lib/libcupti_trace.so"
  cmake --build "$folder" --target cupti_trace graph_program standin_program VkLayer_cupti_trace vulkan_scenes
  mkdir -p "$folder/bin"
  cp build/dev/bin/cupti-trace "$folder/bin/" # the libraries start it at exit, and it finds the layer beside it
  # Reports go to files, so that none is lost in a process whose end a test does not judge.
  rm -f "$folder"/report.*
  run_tests injection || failed=1
  # The command loads this library itself, and has no sanitizer.
  cp --remove-destination build/dev/lib/libcupti_trace.so "$folder/lib/"
  run_tests vulkan || failed=1
  if compgen -G "$folder/report.*" >/dev/null; then
    cat "$folder"/report.*
    failed=1
  fi
  [[ -z ${failed:-} ]] || fail "the $sanitizers sanitizers found a fault"
done
