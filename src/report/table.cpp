#include "report/table.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>
#include <nlohmann/json.hpp>
#include <numeric>
#include <set>

#include "analysis/units.h"
#include "model/overloaded.h"
#include "model/utf8.h"
#include "report/text.h"

namespace ctrace {
namespace {

// Turns "Host_Time" into "host time".
std::string plain(std::string name) {
  for (char& c : name)
    c = c == '_' || c == '-' ? ' ' : static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return name;
}

// Released names and keys win over headings, which may repeat them.
size_t position_of(const Table& table, const std::string& name) {
  const std::string wanted = plain(name);
  auto found = std::ranges::find_if(table.columns, [&](const Column& column) {
    return plain(column.name) == wanted || plain(column.key()) == wanted;
  });
  if (found == table.columns.end())
    found =
        std::ranges::find(table.columns, wanted, [](const Column& column) { return plain(column.title()); });
  if (found != table.columns.end()) return static_cast<size_t>(found - table.columns.begin());
  std::vector<std::string> titles;
  for (const Column& column : table.columns) {
    if (std::ranges::find(titles, column.title()) == titles.end()) titles.push_back(column.title());
  }
  throw std::runtime_error(
      fmt::format("this report has no column \"{}\"; its columns are: {}", name, fmt::join(titles, ", ")));
}

// The positions of the columns that text shows, from left to right.
std::vector<size_t> shown_columns(const Table& table) {
  std::vector<size_t> order;
  for (size_t at = 0; at < table.columns.size(); ++at) {
    if (table.shows(at)) order.push_back(at);
  }
  std::ranges::stable_partition(order, [&](size_t at) { return !table.columns[at].ends_line; });
  std::ranges::stable_partition(order, [&](size_t at) { return table.columns[at].starts_line; });
  return order;
}

// Skips the meanings that are in `printed`, and adds the others to it.
std::string legend_text(const Table& table, std::set<std::string>& printed) {
  std::vector<const Column*> explained;
  size_t width = 0;
  for (const size_t at : shown_columns(table)) {
    const Column& column = table.columns[at];
    if (!column.in_legend || !printed.insert(column.meaning).second) continue;
    explained.push_back(&column);
    width = std::max(width, column.title().size());
  }
  std::string text;
  for (const Column* column : explained)
    text += fmt::format("  {:<{}} {}\n", column->title() + ":", width + 1, column->meaning);
  return text;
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

Column Column::titled(std::string text) && {
  heading = std::move(text);
  return std::move(*this);
}

Column Column::absent_as(std::string text) && {
  absent = std::move(text);
  return std::move(*this);
}

Column Column::shown_if(bool is_shown) && {
  in_text = is_shown;
  return std::move(*this);
}

Column Column::shortened_to(size_t length) && {
  longest = length;
  return std::move(*this);
}

Column Column::at_line_start() && {
  starts_line = true;
  return std::move(*this);
}

Column Column::at_line_end() && {
  ends_line = true;
  return std::move(*this);
}

Cell Cell::worded(std::string value, std::string wording) {
  Cell cell;
  cell.value_ =
      std::make_shared<const Worded>(Worded{.value = std::move(value), .wording = std::move(wording)});
  return cell;
}

const std::string* Cell::string_value() const {
  const auto* both = std::get_if<SharedWorded>(&value_);
  return both != nullptr ? &(*both)->value : std::get_if<std::string>(&value_);
}

std::string Cell::text(const Column& column) const {
  if (column.hides_zero && json() == 0) return column.absent;
  return std::visit(
      Overloaded{[&](std::monostate) { return column.absent; },
                 [&](const std::string& text) { return shortened(text, column.longest); },
                 [](const SharedWorded& both) { return both->wording; },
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
  const std::string* own = string_value();
  const std::string* others = other.string_value();
  return own != nullptr && others != nullptr ? strverscmp(own->c_str(), others->c_str()) < 0
                                             : value_ < other.value_;
}

Json Cell::json() const {
  return std::visit(Overloaded{[](std::monostate) { return Json(); },
                               [](const SharedWorded& both) { return Json(both->value); },
                               [](const auto& value) { return Json(value); }},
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

void Report::keep_top(size_t count) {
  for (Table& table : tables) {
    if (table.follows_top || &table == &tables.back()) table.keep_top(count);
  }
}

size_t Report::left_out() const {
  size_t count = 0;
  for (const Table& table : tables)
    count += table.follows_top || &table == &tables.back() ? table.left_out : 0;
  return count;
}

std::string table_text(const Table& table, std::string_view indent) {
  if (table.rows.empty()) return "";
  std::vector<TextColumn> columns;
  std::vector<std::vector<std::string>> lines(table.rows.size());
  for (const size_t at : shown_columns(table)) {
    const Column& column = table.columns[at];
    columns.push_back({.heading = column.title(), .right_aligned = column.unit != Unit::kText});
    for (size_t row = 0; row < lines.size(); ++row) lines[row].push_back(table.text_at(row, at));
  }
  std::string text = aligned_table(columns, lines, indent);
  if (table.left_out == 0) return text;
  text += fmt::format("{}and {}", indent, count_text(table.left_out, "more row"));
  if (!table.ranked_by.empty())
    text += ", which rank lower by " + table.columns[position_of(table, table.ranked_by)].title();
  return text + "\n";
}

std::string report_text(const Report& report) {
  std::string text;
  std::set<std::string> explained;
  for (const Table& table : report.tables) {
    if (table.rows.empty()) continue;
    text += table_text(table) + "\n";
    if (const std::string legend = legend_text(table, explained); !legend.empty()) text += legend + "\n";
  }
  for (const std::string& note : report.notes) text += printable(note) + "\n";
  return text + "the recording " + report.covers + "\n";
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
  all["left out"] = report.left_out();
  all["notes"] = report.notes;
  all["covers"] = report.covers;
  return all;
}

}  // namespace ctrace
