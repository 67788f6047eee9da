add_executable(branches branches.cu)
target_compile_options(branches PRIVATE -g)
set_target_properties(branches PROPERTIES CUDA_ARCHITECTURES "75-virtual;80-real;90")
