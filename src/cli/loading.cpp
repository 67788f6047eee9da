#include "cli/loading.h"

#include "symbols/symbols.h"

namespace ctrace::cli {

Loaded load(std::span<const std::filesystem::path> recordings, const std::vector<std::string>& user_code) {
  Loaded loaded;
  Symbolizer symbolizer;
  const auto symbols = [&](const std::filesystem::path& file) {
    return loaded.symbols[file] = symbolizer.symbols_for(file);
  };
  loaded.trace = load_trace(recordings, {.user_code = user_code, .more_records = symbols});
  return loaded;
}

}  // namespace ctrace::cli
