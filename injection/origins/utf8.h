// Text in fixed-width code points, as Python and wchar_t keep it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace ctrace::injection {

// `width` is 1, 2 or 4 bytes.
inline std::string to_utf8(std::string_view bytes, uint32_t width) {
  std::string text;
  for (size_t at = 0; at < bytes.size(); at += width) {
    uint32_t point = 0;
    bytes.copy(reinterpret_cast<char*>(&point), width, at);
    // Python keeps a path's undecodable bytes as these surrogates.
    if (point < 0x80 || (point >= 0xdc80 && point <= 0xdcff)) {
      text += static_cast<char>(point);
      continue;
    }
    const unsigned more = 1U + (point >= 0x800 ? 1U : 0U) + (point >= 0x10000 ? 1U : 0U);
    text += static_cast<char>((0xff80U >> more) | (point >> (6 * more)));
    for (unsigned i = more; i-- > 0;) text += static_cast<char>(0x80U | ((point >> (6 * i)) & 0x3fU));
  }
  return text;
}

}  // namespace ctrace::injection
