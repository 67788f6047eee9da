// A reference to a record of any type, so that code which writes some types need not include them all.
#pragma once

#include <cstdint>
#include <variant>

namespace ctrace {

template <class T>
concept IsRecord = requires { T::kNumber; };

// It stands in for the record, as string_view does for a string.
struct RecordRef {
  template <IsRecord Record>
  RecordRef(const Record& one) : number(Record::kNumber), record(&one) {}

  template <IsRecord... Records>
  RecordRef(const std::variant<Records...>& any)
      : RecordRef(std::visit([](const auto& one) { return RecordRef(one); }, any)) {}

  uint32_t number;
  const void* record;
};

}  // namespace ctrace
