// Option values as people write them. Each parser throws std::invalid_argument, saying what it expected.
#pragma once

#include <chrono>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ctrace {

// An environment variable, or `otherwise` if it is empty or not set.
std::string variable(const char* name, const char* otherwise = "");

// ASCII only, whatever the locale.
std::string lower_case(std::string_view text);

// The index of the matching choice, ignoring case.
size_t choose(std::string_view value, std::span<const std::string_view> choices);

// The known word that `word` is probably a misspelling of, or "".
std::string nearest(std::string_view word, const std::vector<std::string>& known);

// on, true, yes, 1, or their opposites.
bool parse_switch(std::string_view value);

// Above 0.
uint64_t parse_count(std::string_view value);

// 10s, 500ms, 1.5h, 1m30s; seconds without a unit.
std::chrono::nanoseconds parse_time(std::string_view value);

// 2G and 2GiB count in 1024s, 2GB in 1000s; bytes without a unit.
uint64_t parse_size(std::string_view value);

}  // namespace ctrace
