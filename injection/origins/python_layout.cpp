#include "injection/origins/python_layout.h"

#include <dlfcn.h>

#include <array>
#include <cstdlib>
#include <stdexcept>

#include "injection/host/libraries.h"

namespace ctrace::injection {
namespace {

// From 3.13 the interpreter lists its offsets in _Py_DebugOffsets, whose own layout varies by version.
std::optional<PythonOffsets> published_offsets(int minor) {
  const auto* table = static_cast<const char*>(dlsym(RTLD_DEFAULT, "_PyRuntime"));
  if (table == nullptr || std::string_view(table, 8) != "xdebugpy") return std::nullopt;
  // The layout also changes from one alpha or beta to the next.
  constexpr uint64_t kReleaseCandidate = 0xC0;
  if ((field_at<uint64_t>(table, 8) & 0xF0U) < kReleaseCandidate) return std::nullopt;
  const bool free_threaded = field_at<uint64_t>(table, 16) != 0;
  const auto at = [&](size_t in_13, size_t in_14, size_t in_15) {
    return field_at<size_t>(table, std::array{in_13, in_14, in_15}.at(static_cast<size_t>(minor - 13)));
  };
  const size_t ascii_size = at(560, 640, 736);
  const size_t header = free_threaded ? 32 : 16;
  return PythonOffsets{.thread_frame = at(184, 208, 208),
                       .frame_previous = at(232, 256, 320),
                       .frame_code = at(240, 264, 328),
                       .frame_owner = at(264, 288, 352),
                       .frame_instruction = at(248, 272, 336),
                       .frame_globals = 24,
                       .frame_locals = at(256, 280, 344),
                       .code_file = at(280, 320, 384),
                       .code_name = at(288, 328, 392),
                       .code_qualified_name = at(296, 336, 400),
                       .code_argument_count = at(320, 360, 424),
                       .code_local_names = at(328, 368, 432),
                       .header = header,
                       .tuple_items = header + (minor >= 14 ? 16 : 8),
                       .text_length = at(552, 632, 728),
                       .text_state = at(544, 624, 720),
                       .ascii_size = ascii_size,
                       .compact_size = ascii_size + 16,
                       .kind_shift = free_threaded && minor >= 14 ? 8U : 2U};
}

std::optional<PythonOffsets> offsets_for(int minor) {
  switch (minor) {
    case 9:
    case 10:
      return PythonOffsets{.thread_frame = 24,
                           .frame_previous = 24,
                           .frame_code = 32,
                           .frame_instruction = minor == 9 ? 104U : 96U,
                           .frame_globals = 48,
                           .frame_locals = minor == 9 ? 360U : 352U,
                           .code_file = 104,
                           .code_name = 112,
                           .code_qualified_name = 112,
                           .code_argument_count = 16,
                           .code_local_names = 72,
                           .ascii_size = 48,
                           .compact_size = 72};
    case 11:
      return PythonOffsets{.thread_frame = 56,
                           .through_cframe = 8,
                           .frame_previous = 48,
                           .frame_code = 32,
                           .frame_instruction = 56,
                           .frame_globals = 8,
                           .frame_locals = 72,
                           .code_file = 112,
                           .code_name = 120,
                           .code_qualified_name = 128,
                           .code_argument_count = 56,
                           .code_local_names = 96,
                           .ascii_size = 48,
                           .compact_size = 72};
    case 12:
      return PythonOffsets{.thread_frame = 56,
                           .through_cframe = 0,
                           .frame_previous = 8,
                           .frame_code = 0,
                           .frame_owner = 70,
                           .frame_instruction = 56,
                           .frame_globals = 24,
                           .frame_locals = 72,
                           .code_file = 112,
                           .code_name = 120,
                           .code_qualified_name = 128,
                           .code_argument_count = 52,
                           .code_local_names = 96,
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

}  // namespace

std::optional<PythonLayout> PythonLayout::find() {
  const char* (*get_version)() = nullptr;
  if (!find_function(RTLD_DEFAULT, "Py_GetVersion", get_version)) return std::nullopt;
  const std::string version(get_version(), std::strcspn(get_version(), " "));
  PythonLayout found;
  if (version.starts_with("3."))
    found.minor_ = static_cast<int>(std::strtol(version.c_str() + 2, nullptr, 10));
  const auto offsets = offsets_for(found.minor_);
  if (!offsets || !found.find_functions())
    throw std::runtime_error(
        "Python stacks are not recorded: cupti-trace supports CPython 3.9 to 3.15, but the program uses " +
        version);
  found.at_ = *offsets;
  return found;
}

bool PythonLayout::find_functions() {
  cell_type_ = dlsym(RTLD_DEFAULT, "PyCell_Type");
  integer_type_ = dlsym(RTLD_DEFAULT, "PyLong_Type");
  float_type_ = dlsym(RTLD_DEFAULT, "PyFloat_Type");
  if (!find_function(RTLD_DEFAULT, "Py_IsInitialized", is_initialized_) ||
      !find_function(RTLD_DEFAULT, "PyGILState_GetThisThreadState", this_thread_) ||
      !find_function(RTLD_DEFAULT, minor_ >= 13 ? "Py_IsFinalizing" : "_Py_IsFinalizing", is_finalizing_))
    return false;
  if (minor_ <= 10) return find_function(RTLD_DEFAULT, "PyFrame_GetLineNumber", line_of_frame_);
  return find_function(RTLD_DEFAULT, "PyCode_Addr2Location", location_of_) &&
         (minor_ == 11 ||
          find_function(RTLD_DEFAULT, "PyUnstable_InterpreterFrame_GetLasti", instruction_offset_));
}

const char* PythonLayout::innermost_frame() const {
  const char* thread = is_running() ? this_thread_() : nullptr;
  const char* frame = thread == nullptr ? nullptr : pointer_at(thread, at_.thread_frame);
  return frame != nullptr && at_.through_cframe != PythonOffsets::kAbsent
             ? pointer_at(frame, at_.through_cframe)
             : frame;
}

// PyCode_Addr2Location only reads the code's line table. PyCode_Addr2Line, and all that calls it, takes a
// lock in free-threaded 3.14.2 to 3.14.4, and crashes on a thread that has left the interpreter.
int PythonLayout::line_of(const char* frame, const char* code) const {
  constexpr size_t kInstructionsIn311 = 184;
  if (minor_ <= 10) return line_of_frame_(frame);
  const int offset = minor_ == 11 ? static_cast<int>(field_at<const char*>(frame, at_.frame_instruction) -
                                                     (code + kInstructionsIn311))
                                  : instruction_offset_(frame);
  int line = 0;
  int unused = 0;
  if (offset >= 0) location_of_(code, offset, &line, &unused, &unused, &unused);
  return line;
}

PythonText PythonLayout::text_of(const char* text) const {
  const uint32_t state = field_at<uint32_t>(text, at_.text_state) >> at_.kind_shift;
  const uint32_t width = state & 7U;
  const bool compact = (state & 8U) != 0;
  const bool ascii = (state & 16U) != 0;
  if (!compact) return {.bytes = "?"};  // an instance of a subclass of str
  const std::string_view bytes(text + (ascii ? at_.ascii_size : at_.compact_size),
                               field_at<size_t>(text, at_.text_length) * width);
  const auto cached = field_at<uint64_t>(text, at_.text_length + 8);
  return {.bytes = bytes,
          .width = width,
          .hash = cached != UINT64_MAX ? cached : std::hash<std::string_view>()(bytes)};
}

std::optional<int64_t> PythonLayout::small_integer(const char* object) const {
  if (type_of(object) != integer_type_) return std::nullopt;
  // A signed count of digits. From 3.12 the count is shifted by three bits, over 1 less the sign.
  auto digits = field_at<int64_t>(object, at_.header);
  if (minor_ >= 12) digits = (digits / 8) * (1 - (digits % 4));
  if (digits < -1 || digits > 1) return std::nullopt;
  return digits == 0 ? 0 : digits * field_at<uint32_t>(object, at_.header + 8);
}

std::optional<double> PythonLayout::real_number(const char* object) const {
  if (type_of(object) == float_type_) return field_at<double>(object, at_.header);
  const std::optional<int64_t> integer = small_integer(object);
  return integer ? std::optional(static_cast<double>(*integer)) : std::nullopt;
}

// The entries follow a table of indices, which are as wide as its size demands.
DictEntries PythonLayout::entries_of(const char* keys, const char* copy) const {
  if (minor_ <= 10) {
    const auto size = field_at<size_t>(copy, 8);
    const size_t width = size <= UINT8_MAX ? 1 : 2;
    return {.first = keys + 40 + (size * width), .count = field_at<size_t>(copy, 32), .bytes_each = 24};
  }
  const bool has_hashes = copy[10] == 0;
  return {.first = keys + 32 + (size_t{1} << (field_at<uint8_t>(copy, 9) % 32U)),
          .count = field_at<size_t>(copy, 24),
          .bytes_each = has_hashes ? 24U : 16U};
}

}  // namespace ctrace::injection
