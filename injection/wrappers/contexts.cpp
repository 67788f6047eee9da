#include "injection/wrappers/contexts.h"

#include <sys/mman.h>

#include <algorithm>
#include <system_error>

#include "injection/host/threads.h"

namespace ctrace::injection {
namespace {

constexpr const char* kMarkerKernels = R"(.version 7.0
.target sm_60
.address_size 64
.visible .entry cupti_trace_write_time(.param .u64 where) {
  .reg .u64 word, time;
  mov.u64 time, %globaltimer;
  ld.param.u64 word, [where];
  st.global.u64 [word], time;
  ret;
}
.visible .entry cupti_trace_count_replay(.param .u64 where) {
  .reg .u64 word, count;
  ld.param.u64 word, [where];
  ld.volatile.global.u64 count, [word];
  add.u64 count, count, 1;
  st.volatile.global.u64 [word], count;
  ret;
})";

}  // namespace

// Shared, because after a fork the GPU would go on writing to a private page that the program has left.
MarkerMemory::MarkerMemory(size_t words) {
  void* memory =
      mmap(nullptr, words * sizeof(uint64_t), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "cannot map memory");
  words_ = {static_cast<uint64_t*>(memory), words};
}

std::optional<size_t> MarkerMemory::take(size_t count) {
  const std::scoped_lock lock(mutex_);
  size_t first = 0;
  for (const auto& [start, length] : taken_) {
    if (start - first >= count) break;
    first = start + length;
  }
  if (words_.size() - first < count) return std::nullopt;
  taken_[first] = count;
  std::ranges::fill(words_.subspan(first, count), 0);
  return first;
}

void MarkerMemory::give_back(size_t first) noexcept {
  const std::scoped_lock lock(mutex_);
  taken_.erase(first);
}

void Contexts::prepare(Context& context) const {
  // Loading would wait for the primary context's kernels.
  if (context.is_green) context.why_no_markers = "the graph is in a green context";
  if (most_markers_ == 0 || context.is_green) return;
  const OwnCalls own(api_);
  auto markers = std::make_shared<MarkerMemory>(most_markers_);
  void* words = markers->words().data();
  CUmodule module = nullptr;
  CUresult result = api_.load_module(&module, kMarkerKernels);
  if (result == CUDA_SUCCESS)
    result = api_.module_function(&context.write_time, module, "cupti_trace_write_time");
  if (result == CUDA_SUCCESS)
    result = api_.module_function(&context.count_replay, module, "cupti_trace_count_replay");
  if (result == CUDA_SUCCESS)
    result = api_.register_memory(words, markers->words().size_bytes(), CU_MEMHOSTREGISTER_DEVICEMAP);
  if (result == CUDA_SUCCESS) result = api_.device_pointer(&context.markers_on_device, words, 0);
  if (result == CUDA_SUCCESS) {
    context.markers = std::move(markers);
  } else {
    context.why_no_markers = "the driver could not load cupti-trace's marker kernels or map their memory: " +
                             name_of(DriverResult{result});
  }
}

const SharedContext& Contexts::current() {
  auto& recent = per_thread<SharedContext>();
  CUcontext handle = nullptr;
  api_.current_context(&handle);
  if (recent && recent->handle == handle && !recent->has_ended.load(std::memory_order_relaxed)) return recent;
  recent = find(handle);
  if (!recent && handle != nullptr) {
    // A primary context stays current after its end, until it is retained again.
    CUdevice device = 0;
    const OwnCalls own(api_);
    if (api_.current_device(&device) != CUDA_SUCCESS) return recent;
    const std::scoped_lock lock(mutex_);
    SharedContext& entry = live_[handle];
    if (!entry) {
      entry = std::make_shared<Context>();
      entry->handle = handle;
      entry->device = device;
      entry->number = ++last_number_;
      entry->is_primary = !created_.contains(handle);
      entry->is_green =
          std::ranges::any_of(greens_, [&](const auto& green) { return green.second == handle; });
    }
    recent = entry;
  }
  if (recent) std::call_once(recent->prepared, [&] { prepare(*recent); });
  return recent;
}

SharedContext Contexts::find(CUcontext handle) {
  const std::scoped_lock lock(mutex_);
  const auto found = live_.find(handle);
  return found == live_.end() ? nullptr : found->second;
}

std::vector<SharedContext> Contexts::follow(const WrappedCall& call) {
  const bool may_end = call.is(Role::kDestroysContext) || call.is(Role::kEndsPrimaryContext);
  if (!call.succeeded() || (!may_end && !call.is(Role::kCreatesContext))) return {};
  const auto device = static_cast<CUdevice>(call.arguments[0]);
  if (unsigned flags = 0; call.function.name == "cuDevicePrimaryCtxRelease") {
    int is_active = 0;
    if (api_.primary_context_state(device, &flags, &is_active) == CUDA_SUCCESS && is_active != 0) return {};
  }
  const std::scoped_lock lock(mutex_);
  if (!may_end) {
    created_.insert(call.output<CUcontext>(0));
    if (call.function.name == "cuCtxFromGreenCtx") greens_[call.arguments[1]] = call.output<CUcontext>(0);
    return {};
  }
  CUcontext destroyed = call.is(Role::kDestroysContext) ? call.argument<CUcontext>(0) : nullptr;
  if (const auto green = greens_.extract(call.arguments[0])) destroyed = green.mapped();
  created_.erase(destroyed);
  std::vector<SharedContext> ended;
  std::erase_if(live_, [&](const auto& entry) {
    Context& context = *entry.second;
    context.has_ended =
        destroyed != nullptr ? context.handle == destroyed : context.is_primary && context.device == device;
    if (context.has_ended) ended.push_back(entry.second);
    return context.has_ended.load();
  });
  return ended;
}

}  // namespace ctrace::injection
