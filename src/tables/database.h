// A new SQLite file, which appears only when it is complete.
#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "recording/file.h"
#include "recording/values.h"

struct sqlite3;       // NOLINT(readability-identifier-naming): SQLite's
struct sqlite3_stmt;  // NOLINT(readability-identifier-naming)

namespace ctrace {

// Everything here throws, naming the file and the cause.
class Database {
 public:
  Database(const std::filesystem::path& path, const char* schema);

  void commit();

 private:
  friend class TableWriter;

  void execute(const char* statements) const;
  void check(int result) const;

  std::filesystem::path path_;
  ReplacementFile file_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
};

// NULL for 0.
template <class Id>
std::optional<Id> unless_zero(Id id) {
  return id == Id{} ? std::nullopt : std::optional(id);
}

template <class Value>
std::optional<Value> only_if(bool is_known, Value value) {
  return is_known ? std::optional(std::move(value)) : std::nullopt;
}

class TableWriter {
 public:
  TableWriter(const Database& database, const std::string& table);

  // Gives the next columns of a row. Empty text is NULL, a Dim3 is three columns, and text is made printable.
  TableWriter& put(const auto&... values) {
    (bind(values), ...);
    return *this;
  }
  // The same, and ends the row: columns that are left are NULL. A row whose key is taken is left out.
  void add(const auto&... values) {
    put(values...);
    end_row();
  }

 private:
  template <class Value>
  void bind(const Value& value) {
    if constexpr (kIs<Value, std::optional>) {
      value ? bind(*value) : bind(nullptr);
    } else if constexpr (std::is_null_pointer_v<Value>) {
      ++column_;
    } else if constexpr (std::is_enum_v<Value> || std::is_integral_v<Value>) {
      bind_integer(static_cast<int64_t>(value));
    } else if constexpr (std::is_floating_point_v<Value>) {
      bind_real(value);
    } else if constexpr (std::is_same_v<Value, Dim3>) {
      put(value.x, value.y, value.z);
    } else if constexpr (std::is_same_v<Value, Bytes>) {
      bind_blob(value.data);
    } else {
      bind_text(value);
    }
  }
  void bind_integer(int64_t value);
  void bind_real(double value);
  void bind_text(std::string_view text);
  void bind_blob(std::string_view bytes);
  void end_row();

  const Database& database_;
  std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> insert_;
  int column_ = 0;
};

}  // namespace ctrace
