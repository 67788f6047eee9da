// Text for terminals. Names and messages from the traced program are escaped, so they cannot move the cursor.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace ctrace {

// Control characters and invalid UTF-8 become \xNN.
std::string printable(std::string_view text);

// The values are the terminal's codes for the colours.
enum class Paint : uint8_t { kBold = 0, kError = 31, kAdvice = 32, kWarning = 33, kPlace = 34, kHelp = 36 };
// Printable, and if `coloured`, bold and in that colour.
std::string painted(std::string_view text, Paint paint, bool coloured);

struct TextColumn {
  std::string heading;
  bool right_aligned = false;
};

// Aligned columns under their headings, each line starting with `indent`.
std::string aligned_table(const std::vector<TextColumn>& columns,
                          const std::vector<std::vector<std::string>>& rows, std::string_view indent = "");

}  // namespace ctrace
