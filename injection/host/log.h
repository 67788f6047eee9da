// cupti-trace's own messages, on standard error.
#pragma once

#include <string_view>

namespace ctrace::injection {

// Writes one line. It raises no signal, whatever standard error is.
void log_line(std::string_view text) noexcept;

}  // namespace ctrace::injection
