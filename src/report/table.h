// The tables of a report, and their three output formats: aligned text, CSV and JSON.
#pragma once

#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "recording/describe.h"

namespace ctrace {

enum class Unit : uint8_t { kText, kCount, kTime, kBytes, kBytesPerSecond, kShare, kRatio, kMean };

struct Column {
  std::string name;
  Unit unit = Unit::kText;
  std::string absent = "-";  // in text, for a cell without a value
  bool in_text = true;
  size_t longest = 72;       // in text, longer values are shortened
  bool ends_line = false;    // printed last in text; CSV keeps the released column order
  bool hides_zero = false;   // in text, zero is printed as `absent`
  std::string heading{};     // shown to people instead of `name`, which CSV, JSON and --sort keep
  std::string meaning{};     // one sentence, for a reader who sees the column for the first time
  bool starts_line = false;  // printed first in text
  bool in_legend = false;    // whether `meaning` is printed under a text table

  [[nodiscard]] const std::string& title() const { return heading.empty() ? name : heading; }
  // In CSV and JSON: "median ns".
  [[nodiscard]] std::string key() const;

  // Each returns the column with one field changed.
  [[nodiscard]] Column titled(std::string text) &&;
  [[nodiscard]] Column absent_as(std::string text) &&;
  [[nodiscard]] Column shown_if(bool is_shown) &&;
  [[nodiscard]] Column shortened_to(size_t length) &&;
  [[nodiscard]] Column at_line_start() &&;
  [[nodiscard]] Column at_line_end() &&;
};

class Cell {
 public:
  Cell() = default;
  Cell(std::string text) : value_(std::move(text)) {}
  Cell(const char* text) : value_(text) {}
  Cell(std::integral auto count) : value_(static_cast<int64_t>(count)) {}
  Cell(double share) : value_(share) {}
  // People see `wording`, while CSV, JSON and sorting use `value`.
  static Cell worded(std::string value, std::string wording);

  [[nodiscard]] bool is_absent() const { return value_.index() == 0; }
  [[nodiscard]] std::string text(const Column& column) const;
  [[nodiscard]] Json json() const;
  // In text, digits count as numbers: node 1:2 comes before 1:10.
  bool operator<(const Cell& other) const;

 private:
  struct Worded {
    std::string value;
    std::string wording;
  };
  using SharedWorded = std::shared_ptr<const Worded>;  // a pointer keeps cells small

  // Null if the cell holds a number or nothing.
  [[nodiscard]] const std::string* string_value() const;

  std::variant<std::monostate, std::string, int64_t, double, SharedWorded> value_;
};

inline Cell cell_if(bool known, Cell cell) { return known ? std::move(cell) : Cell(); }
inline Cell cell_if_any(std::string_view text) { return cell_if(!text.empty(), std::string(text)); }
inline Cell ratio_of(auto part, auto whole) {
  return cell_if(whole != 0, whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole));
}

struct Table {
  std::string name;
  std::vector<Column> columns;
  // keep_top() keeps the rows with the largest values in this column or, if it is empty, the first rows.
  std::string ranked_by{};
  std::vector<std::vector<Cell>> rows{};
  size_t left_out = 0;
  std::string indented_by{};  // in text, the column whose value indents the last column
  bool follows_top = false;   // whether --top also applies to it, although it is not the main table

  // By a column's name, key or heading: numbers descending, text ascending. Throws if there is no such
  // column.
  void sort_by(const std::string& column);
  void keep_top(size_t count);
  // Whether people see a column. A column without any value is hidden, unless its `absent` is a word.
  [[nodiscard]] bool shows(size_t column) const;
  // A cell as people see it.
  [[nodiscard]] std::string text_at(size_t row, size_t column) const;
};

struct Report {
  std::vector<Table> tables;  // the last is the main table, which --sort, --top and CSV apply to
  std::vector<std::string> notes{};
  std::string covers{};                                // which period of the run was recorded
  std::vector<std::pair<std::string, Cell>> totals{};  // only printed in JSON; text has them in a table

  // Applies --top to the main table and to those with `follows_top`.
  void keep_top(size_t count);
  // The number of rows that this removed.
  [[nodiscard]] size_t left_out() const;
};

std::string table_text(const Table& table, std::string_view indent = "");
// Each table with a legend of its less obvious columns, and then the notes.
std::string report_text(const Report& report);

// Text that a spreadsheet would read as a formula is prefixed with an apostrophe.
std::string table_csv(const Table& table);

// A list for each table, with an object for each row.
Json report_json(const Report& report);

}  // namespace ctrace
