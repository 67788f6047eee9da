// libcupti_trace_preload.so. A program reaches the driver by a linked symbol, by dlsym or by
// cuGetProcAddress, and gets a wrapper each way. Every process of a job preloads this, so it does nothing
// until a wrapper is called, and only then loads the tracer.
//
// Nothing here takes a lock or runs once only: a caller may hold the loader's lock. Threads that race work
// out the same values.
#include "injection/preload/preload.h"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdio>
#include <cstring>
#include <string_view>

namespace ctrace::injection {
namespace {

using Dlsym = void* (*)(void*, const char*) noexcept;
constexpr int kNotFound = 500;  // CUDA_ERROR_NOT_FOUND

std::atomic<Dlsym> found_dlsym;
std::atomic<void*> driver;  // once the functions below have been found in it
std::array<std::atomic<void*>, kWrappedNames.size()> functions;
std::array<std::atomic<void*>, 2> address_getters;  // cuGetProcAddress, and its second version
std::atomic<Interceptor> interceptor;
std::atomic<bool> has_unknown_update;

Dlsym next_dlsym() {
  for (const char* version : {"GLIBC_2.34", "GLIBC_2.17", "GLIBC_2.2.5"}) {
    if (found_dlsym != nullptr) break;
    found_dlsym = reinterpret_cast<Dlsym>(dlvsym(RTLD_NEXT, "dlsym", version));
  }
  return found_dlsym;
}

bool has_driver() {
  if (driver.load(std::memory_order_acquire) != nullptr) return true;
  void* library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  if (library != nullptr) {
    for (size_t i = 0; i < functions.size(); ++i) functions[i] = next_dlsym()(library, kWrappedNames[i]);
    address_getters[0] = next_dlsym()(library, "cuGetProcAddress");
    address_getters[1] = next_dlsym()(library, "cuGetProcAddress_v2");
    driver = library;
  }
  (void)dlerror();  // the program must not find our error there
  return library != nullptr;
}

int pass_on(size_t /*index*/, DriverFunction function, const Arguments& arguments) {
  return call_with(function, arguments);
}

Interceptor load_tracer() {
  Dl_info self{};
  dladdr(&interceptor, &self);
  const std::string_view own = self.dli_fname;
  std::array<char, PATH_MAX> path{};
  (void)std::snprintf(path.data(), path.size(), "%.*slibcupti_trace.so", static_cast<int>(own.rfind('/') + 1),
                      own.data());  // NOLINT(bugprone-suspicious-stringview-data-usage): with its length
  void* tracer = dlopen(path.data(), RTLD_NOW | RTLD_LOCAL);
  if (void* attach = tracer == nullptr ? nullptr : next_dlsym()(tracer, kAttachSymbol))
    return reinterpret_cast<Attach>(attach)(&has_unknown_update);
  dprintf(STDERR_FILENO,
          "cupti-trace: not tracing: %s; libcupti_trace.so must be in the same folder as "
          "libcupti_trace_preload.so\n",
          dlerror());
  return pass_on;
}

int intercept(size_t index, const Arguments& arguments) {
  void* function = has_driver() ? functions[index].load(std::memory_order_relaxed) : nullptr;
  if (function == nullptr) return kNotFound;
  if (interceptor == nullptr) interceptor = load_tracer();
  return interceptor.load()(index, reinterpret_cast<DriverFunction>(function), arguments);
}

consteval size_t index_of(std::string_view name) {
  size_t index = 0;
  while (name != kWrappedNames.at(index)) ++index;
  return index;
}

void* wrapper_of(const char* name, void* function);

int get_address(size_t version, const char* name, void** function, Word cuda_version, Word flags,
                Word status) {
  void* getter = has_driver() ? address_getters[version].load() : nullptr;
  if (getter == nullptr) return kNotFound;
  const int result = call_with(
      reinterpret_cast<DriverFunction>(getter),
      {reinterpret_cast<Word>(name), reinterpret_cast<Word>(function), cuda_version, flags, status});
  if (result == 0 && *function != nullptr) *function = wrapper_of(name, *function);
  return result;
}

}  // namespace
}  // namespace ctrace::injection

using ctrace::injection::Word;

// NOLINTBEGIN(readability-identifier-naming)
#define CTRACE_EXPORT extern "C" __attribute__((visibility("default")))
#define CTRACE_WRAPPER(name)                                                                             \
  CTRACE_EXPORT int name(Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, Word i, Word j, \
                         Word k, Word l) {                                                               \
    return ctrace::injection::intercept(ctrace::injection::index_of(#name),                              \
                                        {a, b, c, d, e, f, g, h, i, j, k, l});                           \
  }
#define CTRACE_WRAPPERS(name, suffix) CTRACE_WRAPPER(name) CTRACE_WRAPPER(name##suffix)
CTRACE_WRAPPED_FUNCTIONS(CTRACE_WRAPPER, CTRACE_WRAPPERS)

CTRACE_EXPORT int cuGetProcAddress(const char* name, void** function, Word version, Word flags) {
  return ctrace::injection::get_address(0, name, function, version, flags, 0);
}

CTRACE_EXPORT int cuGetProcAddress_v2(const char* name, void** function, Word version, Word flags,
                                      Word status) {
  return ctrace::injection::get_address(1, name, function, version, flags, status);
}
// NOLINTEND(readability-identifier-naming)

namespace ctrace::injection {
namespace {

#define CTRACE_ADDRESS(name) name,
#define CTRACE_ADDRESSES(name, suffix) name, name##suffix,
constexpr std::array<DriverFunction, kWrappedNames.size()> kWrappers = {
    CTRACE_WRAPPED_FUNCTIONS(CTRACE_ADDRESS, CTRACE_ADDRESSES)};

bool changes_executables(std::string_view name) {
  return (name.starts_with("cuGraphExec") && name.find("Get") == std::string_view::npos) ||
         name.starts_with("cuGraphNodeSetEnabled");
}

// The caller's own search may end in the driver.
[[gnu::noinline]] void note_search_of_scope(void* handle, std::string_view name) {
  const bool finds_wrapper = handle != RTLD_NEXT && std::ranges::count(kWrappedNames, name) != 0;
  if ((changes_executables(name) && !finds_wrapper) ||
      (handle == RTLD_NEXT && name.starts_with("cuGetProcAddress")))
    has_unknown_update = true;
}

// By the address, which settles the function's version and its default stream.
void* wrapper_of(const char* name, void* function) {
  for (size_t i = 0; i < functions.size(); ++i) {
    if (function == functions[i] || function == kWrappers[i]) return reinterpret_cast<void*>(kWrappers[i]);
  }
  if (function == address_getters[0]) return reinterpret_cast<void*>(cuGetProcAddress);
  if (function == address_getters[1]) return reinterpret_cast<void*>(cuGetProcAddress_v2);
  if (changes_executables(name)) has_unknown_update = true;
  return function;
}

// A search of all libraries would find our wrapper even where the driver, or its function, is not there.
bool is_wrapper_of_nothing(const char* name) {
  for (size_t i = 0; i < functions.size(); ++i) {
    if (std::strcmp(name, kWrappedNames[i]) == 0) return !has_driver() || functions[i] == nullptr;
  }
  return std::string_view(name).starts_with("cuGetProcAddress") && !has_driver();
}

[[gnu::noinline]] void* find_in_driver(void* handle, const char* name) {
  const bool is_loaded = has_driver();
  void* function = next_dlsym()(handle, name);
  Dl_info found{};
  Dl_info self{};
  if (function != nullptr && dladdr(function, &found) != 0 && dladdr(&interceptor, &self) != 0 &&
      found.dli_fbase == self.dli_fbase && is_wrapper_of_nothing(name))
    function = next_dlsym()(RTLD_NEXT, name);
  return function != nullptr && is_loaded ? wrapper_of(name, function) : function;
}

}  // namespace
}  // namespace ctrace::injection

// Where a search of the caller's own scope starts depends on the return address, so it ends in a tail call.
CTRACE_EXPORT void* dlsym(void* handle, const char* name) noexcept {
  using namespace ctrace::injection;
  const bool is_drivers = name[0] == 'c' && name[1] == 'u' && name[2] >= 'A' && name[2] <= 'Z';
  if (is_drivers && handle != RTLD_NEXT && (handle != RTLD_DEFAULT || is_wrapper_of_nothing(name)))
    return find_in_driver(handle, name);
  if (is_drivers) note_search_of_scope(handle, name);
  return next_dlsym()(handle, name);
}
