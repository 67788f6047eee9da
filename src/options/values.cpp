#include "options/values.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <numeric>
#include <stdexcept>
#include <tuple>
#include <utility>

namespace ctrace {
namespace {

struct Unit {
  std::string_view name;
  double worth;
};

// Several terms add up, as in 1m30s. Each then needs its unit, since 1m30 could mean either.
int64_t parse_quantity(std::string_view value, std::span<const Unit> units, const char* expected) {
  constexpr double kLargest = 1e18;
  double total = 0;
  const char* next = value.begin();
  do {
    const bool is_first = next == value.begin();
    double amount = 0;
    const auto [stop, error] = std::from_chars(next, value.end(), amount, std::chars_format::fixed);
    next = std::find_if(stop, value.end(), [](char c) { return c >= '0' && c <= '9'; });
    std::string name = lower_case({stop, next});
    std::erase(name, ' ');
    const auto unit = std::ranges::find(units, name, &Unit::name);
    if (error != std::errc() || unit == units.end() || !std::isfinite(amount) || amount < 0 ||
        (name.empty() && (!is_first || next != value.end())))
      throw std::invalid_argument(expected);
    total += amount * unit->worth;
  } while (next != value.end());
  if (total > kLargest) throw std::invalid_argument(expected);
  return std::llround(total);
}

}  // namespace

std::string variable(const char* name, const char* otherwise) {
  const char* value = std::getenv(name);
  return value == nullptr || *value == '\0' ? otherwise : value;
}

std::string lower_case(std::string_view text) {
  std::string lowered(text);
  for (char& c : lowered) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lowered;
}

size_t choose(std::string_view value, std::span<const std::string_view> choices) {
  const auto found = std::ranges::find(choices, lower_case(value));
  if (found != choices.end()) return static_cast<size_t>(found - choices.begin());
  std::string expected = "expected one of ";
  for (const std::string_view choice : choices)
    expected.append(choice).append(choice == choices.back() ? "" : ", ");
  throw std::invalid_argument(expected);
}

std::string nearest(std::string_view word, const std::vector<std::string>& known) {
  size_t too_far = std::min<size_t>(3, word.size() / 2) + 1;
  std::string best;
  for (const std::string& candidate : known) {
    std::vector<size_t> edits(word.size() + 1);  // from what has been read of it to each start of the word
    std::iota(edits.begin(), edits.end(), size_t{0});
    for (const char letter : candidate) {
      size_t diagonal = edits[0]++;
      for (size_t i = 0; i < word.size(); ++i)
        diagonal = std::exchange(
            edits[i + 1], std::min({edits[i] + 1, edits[i + 1] + 1, diagonal + (word[i] == letter ? 0 : 1)}));
    }
    if (edits.back() < too_far) std::tie(too_far, best) = std::pair(edits.back(), candidate);
  }
  return best;
}

bool parse_switch(std::string_view value) {
  constexpr std::array<std::string_view, 8> kWords = {"on", "off", "true", "false", "yes", "no", "1", "0"};
  return choose(value, kWords) % 2 == 0;
}

uint64_t parse_count(std::string_view value) {
  uint64_t count = 0;
  const auto [stop, error] = std::from_chars(value.begin(), value.end(), count);
  if (error != std::errc() || stop != value.end() || count == 0)
    throw std::invalid_argument("expected a whole number above 0");
  return count;
}

std::chrono::nanoseconds parse_time(std::string_view value) {
  static constexpr auto kUnits = std::to_array<Unit>({{"", 1e9},
                                                      {"ns", 1},
                                                      {"us", 1e3},
                                                      {"ms", 1e6},
                                                      {"s", 1e9},
                                                      {"sec", 1e9},
                                                      {"m", 60e9},
                                                      {"min", 60e9},
                                                      {"h", 3600e9}});
  return std::chrono::nanoseconds(
      parse_quantity(value, kUnits, "expected a time, such as 10s, 500ms or 1m30s"));
}

uint64_t parse_size(std::string_view value) {
  static constexpr auto kUnits = std::to_array<Unit>({{"", 1},
                                                      {"b", 1},
                                                      {"k", 0x1p10},
                                                      {"kib", 0x1p10},
                                                      {"kb", 1e3},
                                                      {"m", 0x1p20},
                                                      {"mib", 0x1p20},
                                                      {"mb", 1e6},
                                                      {"g", 0x1p30},
                                                      {"gib", 0x1p30},
                                                      {"gb", 1e9},
                                                      {"t", 0x1p40},
                                                      {"tib", 0x1p40},
                                                      {"tb", 1e12}});
  return static_cast<uint64_t>(parse_quantity(value, kUnits, "expected a size, such as 500M or 2GiB"));
}

}  // namespace ctrace
