// Has the installed command finish and export a recording that no `cupti-trace run` is waiting for.
#pragma once

#include <filesystem>
#include <string>

namespace ctrace::injection {

// Where the command should be, beside this library. Ask before the program can change its folder.
std::filesystem::path find_command();

// Does nothing while another process is still writing there. Waits a bounded time.
void finish_if_last(const std::filesystem::path& command, const std::filesystem::path& folder,
                    const std::string& export_format);

}  // namespace ctrace::injection
