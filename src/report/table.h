// What a report is made of, and its three forms: aligned text, CSV and JSON.
#pragma once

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
  size_t longest = 72;      // of a name, in text
  bool ends_line = false;   // in text. In CSV, columns keep the places that they were released in
  bool hides_zero = false;  // in text, where it then reads as absent
  std::string heading{};    // what people see, if `name`, which CSV, JSON and --sort keep, would not tell them
  std::string meaning{};    // one sentence, for a reader who sees the column for the first time

  [[nodiscard]] const std::string& title() const { return heading.empty() ? name : heading; }
  // In CSV and JSON: "median ns".
  [[nodiscard]] std::string key() const;
};

class Cell {
 public:
  Cell() = default;
  Cell(std::string text) : value_(std::move(text)) {}
  Cell(const char* text) : value_(text) {}
  Cell(std::integral auto count) : value_(static_cast<int64_t>(count)) {}
  Cell(double share) : value_(share) {}

  [[nodiscard]] bool is_absent() const { return value_.index() == 0; }
  [[nodiscard]] std::string text(const Column& column) const;
  [[nodiscard]] Json json() const;
  // In text, digits count as numbers: node 1:2 comes before 1:10.
  bool operator<(const Cell& other) const;

 private:
  std::variant<std::monostate, std::string, int64_t, double> value_;
};

inline Cell cell_if(bool known, Cell cell) { return known ? std::move(cell) : Cell(); }
inline Cell cell_if_any(std::string_view text) { return cell_if(!text.empty(), std::string(text)); }
inline Cell ratio_of(auto part, auto whole) {
  return cell_if(whole != 0, whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole));
}

struct Table {
  std::string name;
  std::vector<Column> columns;
  // The column by which rows are kept when some are left out; else the first ones are.
  std::string ranked_by{};
  std::vector<std::vector<Cell>> rows{};
  size_t left_out = 0;
  std::string indented_by{};  // in text: the column that gives the depth of the one that ends the line

  // Numbers from the largest, text from A. Throws, listing the columns, if there is none of that name.
  void sort_by(const std::string& column);
  void keep_top(size_t count);
  // Whether people see a column: one without any value is left out, unless its `absent` is a word.
  [[nodiscard]] bool shows(size_t column) const;
  // As people see it.
  [[nodiscard]] std::string text_at(size_t row, size_t column) const;
};

struct Report {
  std::vector<Table> tables;  // the last is the main one: it is sorted and cut, and is the CSV
  std::vector<std::string> notes{};
  std::string covers{};                                // which period
  std::vector<std::pair<std::string, Cell>> totals{};  // for JSON alone: a table has them too
};

std::string table_text(const Table& table, std::string_view indent = "");
std::string report_text(const Report& report);

// Text that a spreadsheet would take for a formula gets an apostrophe.
std::string table_csv(const Table& table);

// A list for each table, with an object for each row.
Json report_json(const Report& report);

}  // namespace ctrace
