#include "injection/origins/native_stack.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <link.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "injection/host/fork_guard.h"
#include "recording/origin_records.h"

namespace ctrace::injection {
namespace {

constexpr int kDeepestStack = 256;

// After a library is unloaded, the same addresses may mean other code.
uint64_t libraries_unloaded() {
  uint64_t count = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t, void* out) {
        *static_cast<uint64_t*>(out) = info->dlpi_subs;
        return 1;
      },
      &count);
  return count;
}

std::string build_id_in(std::string_view notes, size_t alignment) {
  const auto aligned = [&](size_t size) { return (size + alignment - 1) / alignment * alignment; };
  for (ElfW(Nhdr) note{}; notes.copy(reinterpret_cast<char*>(&note), sizeof note) == sizeof note;) {
    const size_t value = aligned(sizeof note + note.n_namesz);
    if (value + note.n_descsz > notes.size()) break;
    if (note.n_type == NT_GNU_BUILD_ID && notes.substr(sizeof note, 3) == "GNU")
      return std::string(notes.substr(value, note.n_descsz));
    notes.remove_prefix(std::min(notes.size(), aligned(value + note.n_descsz)));
  }
  return "";
}

struct LoadedModule {
  std::string name;
  std::string build_id;
  uintptr_t bias = 0;
  std::vector<size_t> frames;  // positions in the stack
};

// Runs under the loader's list lock, so it only copies.
struct ModuleSearch {
  std::span<void* const> addresses;
  std::vector<LoadedModule> found{};

  void visit(const dl_phdr_info& info) {
    const std::span segments(info.dlpi_phdr, info.dlpi_phnum);
    LoadedModule module{.name = {}, .build_id = {}, .bias = info.dlpi_addr, .frames = {}};
    for (const auto& segment : segments) {
      for (size_t i = 0; segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0 && i < addresses.size();
           ++i) {
        if (reinterpret_cast<uintptr_t>(addresses[i]) - module.bias - segment.p_vaddr <= segment.p_memsz)
          module.frames.push_back(i);
      }
    }
    if (module.frames.empty()) return;
    module.name = info.dlpi_name;
    for (const auto& segment : segments) {
      if (segment.p_type != PT_NOTE || !module.build_id.empty()) continue;
      const auto* notes =
          reinterpret_cast<const char*>(module.bias + segment.p_vaddr);  // NOLINT(performance-no-int-to-ptr)
      module.build_id = build_id_in({notes, segment.p_memsz}, segment.p_align == 8 ? 8 : 4);
    }
    found.push_back(std::move(module));
  }
};

record::Module describe(uint32_t id, const LoadedModule& module) {
  const std::string name = module.name.empty() ? "/proc/self/exe" : module.name;
  std::error_code error;
  const std::filesystem::path path = std::filesystem::canonical(name, error);
  struct stat status{};
  stat(name.c_str(), &status);
  return {.id = id,
          .path = error ? name : path.string(),
          .build_id = {module.build_id},
          .size = static_cast<uint64_t>(status.st_size),
          .modified = status.st_mtime};
}

}  // namespace

// libunwind tests addresses by writing them into a pipe of its own. A program that closes all descriptors
// may open its files under the same numbers, so libunwind is used only while the pipe is still there.
// Looking costs more than unwinding, and closing the driver's descriptors takes longer than the gap between
// looks.
NativeStacks::Unwinder NativeStacks::choose_unwinder() {
  constexpr Nanoseconds kBetweenLooks = 100'000;
  static thread_local Nanoseconds last_look = 0;
  const Unwinder fast = libunwind_.load(std::memory_order_relaxed);
  if (fast == nullptr) return backtrace;
  const Nanoseconds now = read_clock(CLOCK_MONOTONIC);
  if (now - last_look < kBetweenLooks) return fast;
  last_look = now;
  const auto is_pipe_end = [&](int descriptor) {
    struct stat status{};
    return fstat(descriptor, &status) == 0 && S_ISFIFO(status.st_mode) && status.st_ino == pipe_inode_;
  };
  if (std::ranges::all_of(libunwind_pipe_, is_pipe_end)) return fast;
  libunwind_ = nullptr;
  return backtrace;
}

void NativeStacks::define_stack(uint32_t id, std::span<void* const> addresses) {
  ModuleSearch search{.addresses = addresses};
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t, void* out) {
        static_cast<ModuleSearch*>(out)->visit(*info);
        return 0;
      },
      &search);
  record::NativeStack stack{.id = id, .frames = std::vector<record::NativeFrame>(addresses.size())};
  for (const LoadedModule& module : search.found) {
    const uint32_t module_id =
        modules_.number_of(std::hash<std::string>()(module.name + module.build_id),
                           [&](uint32_t number) { recorder_.write(describe(number, module)); });
    for (const size_t i : module.frames)
      stack.frames[i] = {.module = module_id,
                         .address = Address{reinterpret_cast<uintptr_t>(addresses[i]) - module.bias}};
  }
  recorder_.write(stack);
}

// Linked or loaded globally, libunwind would take over the calls behind the program's C++ exceptions.
void NativeStacks::load_unwinder() {
  ForkGuard::install();
  std::array<void*, 8> first_use_loads_more{};
  backtrace(first_use_loads_more.data(), first_use_loads_more.size());
  // libunwind cleans up after ThreadSanitizer has done with a thread, and crashes there.
  if (dlsym(RTLD_DEFAULT, "__tsan_init") != nullptr) return;
  void* library = dlopen("libunwind.so.8", RTLD_NOW | RTLD_LOCAL);
  const auto fast =
      reinterpret_cast<Unwinder>(library == nullptr ? nullptr : dlsym(library, "unw_backtrace"));
  // Its pipe will get the two lowest free numbers, which must not be those of standard streams.
  std::array<int, 2>& ends = libunwind_pipe_;
  if (fast == nullptr || pipe2(ends.data(), O_CLOEXEC) != 0) return;
  for (const int end : ends) close(end);
  if (ends[0] <= STDERR_FILENO) return;
  fast(first_use_loads_more.data(), first_use_loads_more.size());
  struct stat status{};
  if (fstat(ends[0], &status) != 0) return;
  pipe_inode_ = status.st_ino;
  libunwind_ = fast;
}

uint32_t NativeStacks::current() {
  const ForkGuard guard;                    // for the loader's lock, which unwinding takes too
  std::array<void*, kDeepestStack> buffer;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  const std::span addresses(
      buffer.data(), static_cast<size_t>(std::max(choose_unwinder()(buffer.data(), kDeepestStack), 0)));
  uint64_t hash = libraries_unloaded();
  for (const void* address : addresses) hash = mix(hash, reinterpret_cast<uintptr_t>(address));
  return stacks_.number_of(hash, [&](uint32_t id) { define_stack(id, addresses); });
}

}  // namespace ctrace::injection
