#include "injection/origins/python_frames.h"

#include <dlfcn.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <optional>

#include "injection/host/libraries.h"

namespace ctrace::injection {
namespace {

constexpr size_t kMostFrames = 256;

// Offsets into CPython's structs on 64-bit Linux.
struct Offsets {
  size_t thread_frame = 0;
  size_t through_cframe = SIZE_MAX;  // 3.11 and 3.12 reach the frame through one more struct
  size_t frame_previous = 0;
  size_t frame_code = 0;
  size_t frame_owner = SIZE_MAX;
  size_t code_file = 0;
  size_t code_name = 0;
  size_t text_length = 16;  // the cached hash follows it
  size_t text_state = 32;
  size_t ascii_size = 0;
  size_t compact_size = 0;
  unsigned kind_shift = 2;  // within the state; the compact and ASCII bits follow the kind's three
};

}  // namespace

struct Interpreter {
  int minor = 0;
  Offsets offsets;
  int (*is_initialized)() = nullptr;
  int (*is_finalizing)() = nullptr;
  const char* (*this_thread)() = nullptr;
  int (*line_of_frame)(const void* frame) = nullptr;
  int (*instruction_offset)(const void* frame) = nullptr;
  int (*location_of)(const void* code, int offset, int* line, int* column, int* end_line,
                     int* end_column) = nullptr;
};

namespace {

template <class T>
T field(const char* object, size_t offset) {
  T value{};
  std::memcpy(static_cast<void*>(&value), object + offset, sizeof(T));  // NOLINT(bugprone-sizeof-expression)
  return value;
}

const char* pointer(const char* object, size_t offset) { return field<const char*>(object, offset); }

// From 3.13 the interpreter lists its offsets in _Py_DebugOffsets, whose own layout varies by version.
std::optional<Offsets> published_offsets(int minor) {
  const auto* table = static_cast<const char*>(dlsym(RTLD_DEFAULT, "_PyRuntime"));
  if (table == nullptr || std::string_view(table, 8) != "xdebugpy") return std::nullopt;
  // The layout also changes from one alpha or beta to the next.
  constexpr uint64_t kReleaseCandidate = 0xC0;
  if ((field<uint64_t>(table, 8) & 0xF0U) < kReleaseCandidate) return std::nullopt;
  const bool free_threaded = field<uint64_t>(table, 16) != 0;
  const auto at = [&](size_t in_13, size_t in_14, size_t in_15) {
    return field<size_t>(table, std::array{in_13, in_14, in_15}.at(static_cast<size_t>(minor - 13)));
  };
  const size_t ascii_size = at(560, 640, 736);
  return Offsets{.thread_frame = at(184, 208, 208),
                 .frame_previous = at(232, 256, 320),
                 .frame_code = at(240, 264, 328),
                 .frame_owner = at(264, 288, 352),
                 .code_file = at(280, 320, 384),
                 .code_name = at(288, 328, 392),
                 .text_length = at(552, 632, 728),
                 .text_state = at(544, 624, 720),
                 .ascii_size = ascii_size,
                 .compact_size = ascii_size + 16,
                 .kind_shift = free_threaded && minor >= 14 ? 8U : 2U};
}

std::optional<Offsets> offsets_for(int minor) {
  switch (minor) {
    case 9:
    case 10:
      return Offsets{.thread_frame = 24,
                     .frame_previous = 24,
                     .frame_code = 32,
                     .code_file = 104,
                     .code_name = 112,
                     .ascii_size = 48,
                     .compact_size = 72};
    case 11:
      return Offsets{.thread_frame = 56,
                     .through_cframe = 8,
                     .frame_previous = 48,
                     .frame_code = 32,
                     .code_file = 112,
                     .code_name = 120,
                     .ascii_size = 48,
                     .compact_size = 72};
    case 12:
      return Offsets{.thread_frame = 56,
                     .through_cframe = 0,
                     .frame_previous = 8,
                     .frame_code = 0,
                     .frame_owner = 70,
                     .code_file = 112,
                     .code_name = 120,
                     .ascii_size = 40,
                     .compact_size = 56};
    case 13:
    case 14:
    case 15:
      return published_offsets(minor);
    default:
      return std::nullopt;
  }
}

PythonText text_of(const Offsets& offsets, const char* text) {
  const uint32_t state = field<uint32_t>(text, offsets.text_state) >> offsets.kind_shift;
  const uint32_t width = state & 7U;
  const bool compact = (state & 8U) != 0;
  const bool ascii = (state & 16U) != 0;
  if (!compact) return {.bytes = "?"};  // an instance of a subclass of str
  const std::string_view bytes(text + (ascii ? offsets.ascii_size : offsets.compact_size),
                               field<size_t>(text, offsets.text_length) * width);
  const auto cached = field<uint64_t>(text, offsets.text_length + 8);
  return {.bytes = bytes,
          .width = width,
          .hash = cached != UINT64_MAX ? cached : std::hash<std::string_view>()(bytes)};
}

int instruction_offset_in_3_11(const char* frame, const char* code) {
  constexpr size_t kLastInstruction = 56;
  constexpr size_t kInstructions = 184;
  return static_cast<int>(pointer(frame, kLastInstruction) - (code + kInstructions));
}

// PyCode_Addr2Location only reads the code's line table. PyCode_Addr2Line, and all that calls it, takes a
// lock in free-threaded 3.14.2 to 3.14.4, and crashes on a thread that has left the interpreter.
int line_of(const Interpreter& found, const char* frame, const char* code) {
  if (found.minor <= 10) return found.line_of_frame(frame);
  const int offset =
      found.minor == 11 ? instruction_offset_in_3_11(frame, code) : found.instruction_offset(frame);
  int line = 0;
  int unused = 0;
  if (offset >= 0) found.location_of(code, offset, &line, &unused, &unused, &unused);
  return line;
}

bool find_line_functions(Interpreter& found) {
  if (found.minor <= 10) return find_function(RTLD_DEFAULT, "PyFrame_GetLineNumber", found.line_of_frame);
  return find_function(RTLD_DEFAULT, "PyCode_Addr2Location", found.location_of) &&
         (found.minor == 11 ||
          find_function(RTLD_DEFAULT, "PyUnstable_InterpreterFrame_GetLasti", found.instruction_offset));
}

}  // namespace

std::string PythonFrames::find_interpreter() {
  const char* (*get_version)() = nullptr;
  if (!find_function(RTLD_DEFAULT, "Py_GetVersion", get_version)) return "";
  const std::string version(get_version(), std::strcspn(get_version(), " "));
  Interpreter found{.minor = version.starts_with("3.")
                                 ? static_cast<int>(std::strtol(version.c_str() + 2, nullptr, 10))
                                 : 0,
                    .offsets = {}};
  const auto offsets = offsets_for(found.minor);
  if (!offsets || !find_function(RTLD_DEFAULT, "Py_IsInitialized", found.is_initialized) ||
      !find_function(RTLD_DEFAULT, "PyGILState_GetThisThreadState", found.this_thread) ||
      !find_function(RTLD_DEFAULT, found.minor >= 13 ? "Py_IsFinalizing" : "_Py_IsFinalizing",
                     found.is_finalizing) ||
      !find_line_functions(found)) {
    return "Python stacks are off: this cupti-trace reads CPython 3.9 to 3.15, and the program runs " +
           version;
  }
  found.offsets = *offsets;
  python_ = std::make_shared<Interpreter>(found);
  return "";
}

void PythonFrames::walk(std::vector<LivePythonFrame>& frames) const {
  frames.clear();
  if (!python_ || python_->is_initialized() == 0 || python_->is_finalizing() != 0) return;
  const Offsets& offsets = python_->offsets;
  const char* thread = python_->this_thread();
  const char* frame = thread == nullptr ? nullptr : pointer(thread, offsets.thread_frame);
  if (frame != nullptr && offsets.through_cframe != SIZE_MAX) frame = pointer(frame, offsets.through_cframe);
  for (; frame != nullptr && frames.size() < kMostFrames; frame = pointer(frame, offsets.frame_previous)) {
    constexpr char kFirstEntryOwner = 3;  // such a frame marks a call from C, and has no code
    if (offsets.frame_owner != SIZE_MAX && frame[offsets.frame_owner] >= kFirstEntryOwner) continue;
    const char* tagged = pointer(frame, offsets.frame_code);
    const char* code = tagged - (reinterpret_cast<uintptr_t>(tagged) & 3U);
    // A frame without a line has not started, or is the hidden one under a warmed-up constructor.
    const int line = line_of(*python_, frame, code);
    if (line <= 0) continue;
    frames.push_back({.file = text_of(offsets, pointer(code, offsets.code_file)),
                      .function = text_of(offsets, pointer(code, offsets.code_name)),
                      .line = static_cast<uint32_t>(line)});
  }
}

}  // namespace ctrace::injection
