// Reads the calling thread's Python frames, on CPython 3.9 to 3.15, free-threaded or not.
//
// The interpreter's lock is never taken: that stalls, and deadlocks against the program's own locks. The
// thread is parked in our callback, so its frames cannot change. Nothing here counts references or allocates
// in Python.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "injection/origins/utf8.h"

namespace ctrace::injection {

// A view of a str object, valid while its frame runs.
struct PythonText {
  std::string_view bytes;
  uint32_t width = 1;  // of a character
  uint64_t hash = 0;   // of its content

  [[nodiscard]] std::string utf8() const { return to_utf8(bytes, width); }
};

struct LivePythonFrame {
  PythonText file;
  PythonText function;
  uint32_t line = 0;
};

struct Interpreter;

class PythonFrames {
 public:
  // Looks for Python in the process. Returns what to tell the user if it is there but cannot be read.
  std::string find_interpreter();

  // Innermost first. Empty without Python, on a thread that it does not know, and during its shutdown.
  void walk(std::vector<LivePythonFrame>& frames) const;

 private:
  std::shared_ptr<const Interpreter> python_;
};

}  // namespace ctrace::injection
