#include "recording/describe.h"

#include <array>
#include <bit>
#include <charconv>
#include <nlohmann/json.hpp>

#include "recording/records.h"

namespace ctrace {
namespace {

template <class T>
Json value_of(const T& value, const StringLookup& strings);

template <class T>
void add_fields(Json& object, const T& value, const StringLookup& strings) {
  T::fields(value, [&](const char* name, const auto& field) {
    Json json = value_of(field, strings);
    if (!json.empty()) object[name] = std::move(json);
  });
}

template <class T>
void add_type_and_fields(Json& object, const T& value, const StringLookup& strings) {
  object["type"] = T::kName;
  add_fields(object, value, strings);
}

template <class T>
Json value_of(const T& value, const StringLookup& strings) {
  if constexpr (std::is_same_v<T, StringId>) {
    return strings(value);
  } else if constexpr (std::is_same_v<T, Address> || std::is_same_v<T, Bytes>) {
    return hex(value);
  } else if constexpr (std::is_same_v<T, Dim3>) {
    return Json::array({value.x, value.y, value.z});
  } else if constexpr (Named<T>) {
    return name_of(value);
  } else if constexpr (std::is_enum_v<T>) {
    return number(value);
  } else if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, std::string>) {
    return value;
  } else if constexpr (kIs<T, std::optional> || kIs<T, std::shared_ptr>) {
    return value ? value_of(*value, strings) : Json();
  } else if constexpr (kIs<T, Rare>) {
    return value_of(*value, strings);
  } else if constexpr (kIs<T, std::vector>) {
    Json array = Json::array();
    for (const auto& element : value) array.push_back(value_of(element, strings));
    return array;
  } else {
    Json object = Json::object();
    if constexpr (kIs<T, std::variant>) {
      std::visit([&](const auto& one) { add_type_and_fields(object, one, strings); }, value);
    } else {
      add_fields(object, value, strings);
    }
    return object;
  }
}

}  // namespace

Json describe(RecordRef record, const StringLookup& strings) {
  Json object = Json::object();
  record::visit(record, [&](const auto& one) { add_type_and_fields(object, one, strings); });
  return object;
}

Json describe(const NodeParams& params, const StringLookup& strings) { return value_of(params, strings); }

std::string to_text(const Json& json) {
  return json.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

std::string hex(Address address) {
  std::array<char, 16> digits{};
  return "0x" +
         std::string(digits.data(), std::to_chars(digits.begin(), digits.end(), number(address), 16).ptr);
}

std::string hex(const Bytes& bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  const size_t size = bytes.data.size();
  const bool scalar = std::has_single_bit(size) && size <= sizeof(uint64_t);
  std::string text = scalar ? "0x" : "";
  for (size_t i = 0; i < size; ++i) {
    const auto byte = static_cast<unsigned char>(bytes.data[scalar ? size - 1 - i : i]);
    text += kDigits[byte / 16];
    text += kDigits[byte % 16];
  }
  return text;
}

}  // namespace ctrace
