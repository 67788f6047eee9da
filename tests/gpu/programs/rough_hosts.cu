// Programs that are hard on a guest. Each prints what it computed.
#include <cupti.h>
#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <thread>

#include "scene.cuh"

static int count_on_gpu(int launches) {
  cudaStream_t stream = new_stream();
  int* cell = device_ints();
  store<<<1, 1, 0, stream>>>(cell, 0);
  cudaGraphExec_t executable = instantiate(
      capture(stream, [&] { touch<<<1, 1, 0, stream>>>(cell); }, cudaStreamCaptureModeThreadLocal));
  for (int i = 0; i < launches; ++i) OK(cudaGraphLaunch(executable, stream));
  int count = 0;
  OK(cudaMemcpyAsync(&count, cell, sizeof count, cudaMemcpyDeviceToHost, stream));
  OK(cudaStreamSynchronize(stream));
  return count;
}

// They ignore failures: the runtime shuts down under them.
static void keep_threads_launching() {
  for (int i = 0; i < 4; ++i) {
    cudaStream_t stream = new_stream();
    cudaGraphExec_t executable =
        instantiate(capture(stream, [&] { spin<<<1, 1, 0, stream>>>(1); }, cudaStreamCaptureModeThreadLocal));
    std::thread([=] {
      while (cudaGraphLaunch(executable, stream) == cudaSuccess) cudaStreamSynchronize(stream);
    }).detach();
  }
  fact("count", count_on_gpu(100));
}

SCENE(counts) { fact("count", count_on_gpu(20'000)); }

SCENE(loses_its_folder) {
  fact("count", count_on_gpu(10));
  std::filesystem::remove_all("out.ctrace");
  fact("count", count_on_gpu(20'000));
}

SCENE(forks_among_threads) {
  keep_threads_launching();
  for (int i = 0; i < 10; ++i) {
    int status = 0;
    if (fork() == 0) i % 2 == 0 ? _exit(3) : static_cast<void>(execlp("true", "true", nullptr));
    wait(&status);
    fact("child", status);
  }
  fact("count", count_on_gpu(100));
}

SCENE(exits_from_a_thread) {
  keep_threads_launching();
  std::thread([] { std::exit(5); }).join();
}

SCENE(exits_at_once) {
  keep_threads_launching();
  _exit(6);
}

SCENE(aborts) {
  keep_threads_launching();
  std::abort();
}

SCENE(awaits_a_signal) {
  keep_threads_launching();
  for (fact("ready", 1);;) pause();
}

SCENE(faults) {
  fact("count", count_on_gpu(100));
  cudaStream_t stream = new_stream();
  OK(cudaGraphLaunch(instantiate(capture(stream, [&] { touch<<<1, 1, 0, stream>>>(nullptr); })), stream));
  fact("result", cudaStreamSynchronize(stream));
  std::exit(4);
}

// Each thread exits at its first failure, as under the usual error-checking macro.
SCENE(threads_exit_after_a_fault) {
  fact("count", count_on_gpu(100));
  const auto replay_until_failure = [](cudaGraphExec_t executable, cudaStream_t stream) {
    while (cudaGraphLaunch(executable, stream) == cudaSuccess &&
           cudaStreamSynchronize(stream) == cudaSuccess) {
    }
    std::exit(4);
  };
  cudaStream_t stream = new_stream();
  cudaGraphExec_t faulty = instantiate(capture(stream, [&] {
    spin<<<1, 1, 0, stream>>>(20'000);
    touch<<<1, 1, 0, stream>>>(nullptr);
  }));
  for (int i = 0; i < 3; ++i) {
    cudaStream_t own = new_stream();
    std::thread(replay_until_failure,
                instantiate(capture(
                    own, [&] { spin<<<1, 1, 0, own>>>(100); }, cudaStreamCaptureModeThreadLocal)),
                own)
        .detach();
  }
  replay_until_failure(faulty, stream);
}

// A profiler inside the program, which carries on whatever the CUPTI in OTHER_CUPTI answers.
#define CUPTI(function) \
  reinterpret_cast<decltype(&(function))>(dlsym(dlopen(getenv("OTHER_CUPTI"), RTLD_NOW), #function))

static void start_profiler() {
  CUpti_SubscriberHandle handle = nullptr;
  CUPTI(cuptiSubscribe)(&handle, [](void*, CUpti_CallbackDomain, CUpti_CallbackId, const void*) {}, nullptr);
  CUPTI(cuptiActivityRegisterCallbacks)(
      [](uint8_t** buffer, size_t* size, size_t* records) {
        *buffer = static_cast<uint8_t*>(std::calloc(1, *size = 4U << 20U));
        *records = 0;
      },
      [](CUcontext, uint32_t, uint8_t* buffer, size_t, size_t) { std::free(buffer); });
  CUPTI(cuptiActivityEnable)(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
}

[[gnu::constructor]] static void start_profiler_before_cuda() {
  if (getenv("PROFILE_FROM_THE_START") != nullptr) start_profiler();
}

SCENE(profiles_itself) {
  fact("count", count_on_gpu(100));
  if (getenv("PROFILE_FROM_THE_START") == nullptr) start_profiler();
  fact("count", count_on_gpu(100));
  CUPTI(cuptiActivityDisable)(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
  CUPTI(cuptiActivityFlushAll)(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  fact("count", count_on_gpu(100));
}
