#include "tables/database.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sqlite3.h>

#include "report/text.h"

namespace ctrace {

Database::Database(const std::filesystem::path& path, const char* schema)
    : path_(path), file_(path), connection_(nullptr, sqlite3_close_v2) {
  sqlite3* opened = nullptr;
  // Nobody else knows of the file, so it needs no locks, which some file systems lack.
  const int result = sqlite3_open_v2(absolute(std::filesystem::path(file_.name_until_complete())).c_str(),
                                     &opened, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, "unix-none");
  connection_.reset(opened);
  check(result);
  execute("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN");
  execute(schema);
}

void Database::check(int result) const {
  if (result == SQLITE_OK || result == SQLITE_DONE) return;
  if (const int error = sqlite3_system_errno(connection_.get()); error != 0)
    throw_file_error("write", path_, error);
  throw std::runtime_error("cannot write " + path_.string() + ": " + sqlite3_errmsg(connection_.get()));
}

void Database::execute(const char* statements) const {
  check(sqlite3_exec(connection_.get(), statements, nullptr, nullptr, nullptr));
}

void Database::commit() {
  execute("COMMIT");
  file_.commit();
}

TableWriter::TableWriter(const Database& database, const std::string& table)
    : database_(database), insert_(nullptr, sqlite3_finalize) {
  const auto prepare = [&](const std::string& text) {
    sqlite3_stmt* statement = nullptr;
    database.check(sqlite3_prepare_v2(database.connection_.get(), text.c_str(), -1, &statement, nullptr));
    insert_.reset(statement);
  };
  prepare("SELECT * FROM " + table);
  const std::vector places(static_cast<size_t>(sqlite3_column_count(insert_.get())), '?');
  prepare(fmt::format("INSERT OR IGNORE INTO {} VALUES ({})", table, fmt::join(places, ",")));
}

void TableWriter::bind_integer(int64_t value) {
  database_.check(sqlite3_bind_int64(insert_.get(), ++column_, value));
}

void TableWriter::bind_real(double value) {
  database_.check(sqlite3_bind_double(insert_.get(), ++column_, value));
}

void TableWriter::bind_text(std::string_view text) {
  ++column_;
  if (text.empty()) return;
  const std::string valid = printable(text);
  database_.check(
      sqlite3_bind_text64(insert_.get(), column_, valid.data(), valid.size(), SQLITE_TRANSIENT, SQLITE_UTF8));
}

void TableWriter::bind_blob(std::string_view bytes) {
  database_.check(
      sqlite3_bind_blob64(insert_.get(), ++column_, bytes.data(), bytes.size(), SQLITE_TRANSIENT));
}

void TableWriter::end_row() {
  database_.check(sqlite3_step(insert_.get()));
  sqlite3_reset(insert_.get());
  sqlite3_clear_bindings(insert_.get());
  column_ = 0;
}

}  // namespace ctrace
