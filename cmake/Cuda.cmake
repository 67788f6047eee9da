# CUDA's and CUPTI's headers (12.8 or later), and nvcc for the examples and GPU tests if there is one.
set(CTRACE_CUDA_ROOT "" CACHE PATH "A CUDA toolkit, or a conda prefix with its headers")
if(CTRACE_CUDA_ROOT)
  set(cuda_search PATHS ${CTRACE_CUDA_ROOT} NO_DEFAULT_PATH)
else()
  set(cuda_search HINTS ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda /opt/cuda ENV CONDA_PREFIX)
endif()
set(cuda_suffixes include extras/CUPTI/include targets/x86_64-linux/include targets/sbsa-linux/include)
find_path(CTRACE_CUDA_INCLUDE cuda.h ${cuda_search} PATH_SUFFIXES ${cuda_suffixes} NO_CACHE)
find_path(CTRACE_CUPTI_INCLUDE cupti.h ${cuda_search} PATH_SUFFIXES ${cuda_suffixes} NO_CACHE)
find_path(CTRACE_NVTX_INCLUDE nvtx3/nvToolsExt.h ${cuda_search} PATH_SUFFIXES ${cuda_suffixes} NO_CACHE)
if(NOT CTRACE_CUDA_INCLUDE OR NOT CTRACE_CUPTI_INCLUDE OR NOT CTRACE_NVTX_INCLUDE)
  message(FATAL_ERROR "cuda.h, cupti.h and NVTX's headers were not found. Set CTRACE_CUDA_ROOT to a CUDA toolkit, "
                      "or run scripts/build.sh, which fetches the headers. To only read recordings, set CTRACE_TRACER=OFF.")
endif()

file(STRINGS ${CTRACE_CUDA_INCLUDE}/cuda.h cuda_version REGEX "^#define CUDA_VERSION ")
string(REGEX MATCH "[0-9]+" CTRACE_CUDA_VERSION "${cuda_version}")
if(CTRACE_CUDA_VERSION LESS 12080)
  message(FATAL_ERROR "The headers in ${CTRACE_CUDA_INCLUDE} are older than CUDA 12.8. "
                      "Run scripts/build.sh, which fetches newer ones.")
endif()

add_library(ctrace_cuda_headers INTERFACE)
target_include_directories(ctrace_cuda_headers SYSTEM INTERFACE
  ${CTRACE_CUDA_INCLUDE} ${CTRACE_CUPTI_INCLUDE} ${CTRACE_NVTX_INCLUDE})

if(CTRACE_NVCC AND DEFINED ctrace_root_of_nvcc AND NOT CTRACE_CUDA_ROOT STREQUAL ctrace_root_of_nvcc)
  message(FATAL_ERROR "This build uses ${CTRACE_NVCC}, which CMake cannot change. "
                      "For another CTRACE_CUDA_ROOT, remove ${PROJECT_BINARY_DIR} first.")
endif()
set(ctrace_root_of_nvcc "${CTRACE_CUDA_ROOT}" CACHE INTERNAL "")
find_program(CTRACE_NVCC nvcc ${cuda_search} PATH_SUFFIXES bin)
if(CTRACE_NVCC)
  set(CMAKE_CUDA_COMPILER ${CTRACE_NVCC})
  # The GPU tests need Hopper (clusters, programmatic launch). The example sets its own.
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
    set(CMAKE_CUDA_ARCHITECTURES 90)
  endif()
  set(CMAKE_CUDA_STANDARD 17)
  enable_language(CUDA)
  if(CTRACE_WERROR)
    add_compile_options($<$<COMPILE_LANGUAGE:CUDA>:-Werror=all-warnings>)
  endif()
endif()
