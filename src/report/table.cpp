#include "report/table.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>
#include <nlohmann/json.hpp>
#include <numeric>

#include "analysis/units.h"
#include "model/overloaded.h"
#include "model/utf8.h"
#include "report/text.h"

namespace ctrace {
namespace {

// "Host_Time" is "host time".
std::string plain(std::string name) {
  for (char& c : name)
    c = c == '_' || c == '-' ? ' ' : static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return name;
}

size_t position_of(const Table& table, const std::string& name) {
  const auto found = std::ranges::find_if(table.columns, [&](const Column& column) {
    return column.name == plain(name) || column.key() == plain(name);
  });
  if (found != table.columns.end()) return static_cast<size_t>(found - table.columns.begin());
  std::vector<std::string> names(table.columns.size());
  std::ranges::transform(table.columns, names.begin(), &Column::name);
  throw std::runtime_error(
      fmt::format("this report has no column \"{}\"; there are {}", name, fmt::join(names, ", ")));
}

std::string csv_field(const Json& value) {
  if (!value.is_string()) return value.is_null() ? "" : value.dump();
  std::string text = printable(value.get_ref<const std::string&>());
  if (const size_t first = text.find_first_not_of(' ');
      first != std::string::npos && std::string_view("=+-@").find(text[first]) != std::string_view::npos)
    text.insert(0, 1, '\'');
  if (text.find_first_of(",;\"") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char c : text) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

Json table_json(const Table& table) {
  Json rows = Json::array();
  for (const std::vector<Cell>& row : table.rows) {
    Json& object = rows.emplace_back(Json::object());
    for (size_t at = 0; at < row.size(); ++at) object[table.columns[at].key()] = row[at].json();
  }
  return rows;
}

}  // namespace

std::string Column::key() const {
  if (unit == Unit::kBytesPerSecond)
    return name == "bandwidth" ? "bytes per second" : name + " bytes per second";
  if (unit == Unit::kBytes) return name == "bytes" ? name : name + " bytes";
  return unit == Unit::kTime ? name + " ns" : name;
}

std::string Cell::text(const Column& column) const {
  if (column.hides_zero && json() == 0) return column.absent;
  return std::visit(
      Overloaded{[&](std::monostate) { return column.absent; },
                 [&](const std::string& text) { return shortened(text, column.longest); },
                 [&](double value) {
                   if (column.unit == Unit::kMean)
                     return value > 0 && value < 0.05 ? std::string("<0.1") : fmt::format("{:.1f}", value);
                   return column.unit == Unit::kShare ? fmt::format("{:.1f}%", 100 * value)
                                                      : fmt::format("{:.2f}x", value);
                 },
                 [&](int64_t value) {
                   if (column.unit == Unit::kTime) return duration_text(value);
                   if (column.unit == Unit::kCount) return count_text(static_cast<uint64_t>(value));
                   if (column.unit == Unit::kText) return std::to_string(value);
                   return size_text(static_cast<uint64_t>(value)) + (column.unit == Unit::kBytes ? "" : "/s");
                 }},
      value_);
}

bool Cell::operator<(const Cell& other) const {
  const auto* own = std::get_if<std::string>(&value_);
  const auto* others = std::get_if<std::string>(&other.value_);
  return own != nullptr && others != nullptr ? strverscmp(own->c_str(), others->c_str()) < 0
                                             : value_ < other.value_;
}

Json Cell::json() const {
  return std::visit(
      Overloaded{[](std::monostate) { return Json(); }, [](const auto& value) { return Json(value); }},
      value_);
}

void Table::sort_by(const std::string& column) {
  const size_t at = position_of(*this, column);
  const bool is_text = columns[at].unit == Unit::kText;
  std::ranges::stable_sort(
      rows, [&](const auto& a, const auto& b) { return is_text ? a[at] < b[at] : b[at] < a[at]; });
  ranked_by.clear();
  indented_by.clear();
}

void Table::keep_top(size_t count) {
  if (rows.size() <= count) return;
  std::vector<size_t> kept(rows.size());
  std::iota(kept.begin(), kept.end(), size_t{0});
  if (!ranked_by.empty()) {
    const size_t at = position_of(*this, ranked_by);
    std::ranges::stable_sort(kept, [&](size_t a, size_t b) { return rows[b][at] < rows[a][at]; });
  }
  kept.resize(count);
  std::ranges::sort(kept);
  for (size_t i = 0; i < count; ++i) std::swap(rows[i], rows[kept[i]]);
  left_out += rows.size() - count;
  rows.resize(count);
}

bool Table::shows(size_t column) const {
  return columns[column].in_text &&
         (columns[column].absent.size() > 1 ||
          std::ranges::any_of(rows, [&](const auto& row) { return !row[column].is_absent(); }));
}

std::string Table::text_at(size_t row, size_t column) const {
  const bool is_indented = columns[column].ends_line && !indented_by.empty();
  const auto depth = is_indented ? rows[row][position_of(*this, indented_by)].json().get<size_t>() : 0;
  return std::string(2 * depth, ' ') + rows[row][column].text(columns[column]);
}

std::string table_text(const Table& table, std::string_view indent) {
  if (table.rows.empty()) return "";
  std::vector<TextColumn> columns;
  std::vector<std::vector<std::string>> lines(table.rows.size());
  std::vector<size_t> order(table.columns.size());
  std::iota(order.begin(), order.end(), size_t{0});
  std::ranges::stable_partition(order, [&](size_t at) { return !table.columns[at].ends_line; });
  for (const size_t at : order) {
    const Column& column = table.columns[at];
    if (!table.shows(at)) continue;
    columns.push_back({.heading = column.name, .right_aligned = column.unit != Unit::kText});
    for (size_t row = 0; row < lines.size(); ++row) lines[row].push_back(table.text_at(row, at));
  }
  std::string text = aligned_table(columns, lines, indent);
  if (table.left_out == 0) return text;
  return text + fmt::format("{}and {} more{}\n", indent, count_text(table.left_out),
                            table.ranked_by.empty() ? "" : ", with a smaller " + table.ranked_by);
}

std::string report_text(const Report& report) {
  std::string text;
  for (const Table& table : report.tables)
    text += (text.empty() || table.rows.empty() ? "" : "\n") + table_text(table);
  if (!text.empty()) text += "\n";
  for (const std::string& note : report.notes) text += printable(note) + "\n";
  return text + report.covers + "\n";
}

std::string table_csv(const Table& table) {
  std::string text;
  for (const Column& column : table.columns) text += (text.empty() ? "" : ",") + column.key();
  text += '\n';
  for (const std::vector<Cell>& row : table.rows) {
    for (const Cell& cell : row) text += csv_field(cell.json()) + (&cell == &row.back() ? '\n' : ',');
  }
  return text;
}

Json report_json(const Report& report) {
  Json all = Json::object();
  for (const auto& [key, cell] : report.totals) all[key] = cell.json();
  for (const Table& table : report.tables) all[table.name] = table_json(table);
  all["left out"] = report.tables.back().left_out;
  all["notes"] = report.notes;
  all["covers"] = report.covers;
  return all;
}

}  // namespace ctrace
