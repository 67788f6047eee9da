// Text for terminals. A traced program's names and messages stay text: they cannot move the cursor.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ctrace {

// Control characters and invalid UTF-8 become \xNN.
std::string printable(std::string_view text);

struct TextColumn {
  std::string heading;
  bool right_aligned = false;
};

// Aligned columns under their headings, each line starting with `indent`.
std::string aligned_table(const std::vector<TextColumn>& columns,
                          const std::vector<std::vector<std::string>>& rows, std::string_view indent = "");

}  // namespace ctrace
