// Writes recordings as the tables of schema.sql.
#pragma once

#include "report/step_notes.h"
#include "tables/rows.h"

namespace ctrace {

struct TableChoice {
  int64_t epoch = 0;  // the Unix time from which the tables count
  Period asked{.start = -kNever, .end = kNever};
  std::string step{};  // as for Steps
};

class TableExport {
 public:
  TableExport(const std::filesystem::path& path, TableChoice choice);

  // Processes come one after another, each as ProcessReader::for_each_part() gives it. `diagnosis` is read
  // with the outline.
  void add(const Process& part, const Diagnosis& diagnosis);
  // Returns lines that say what the tables lack, or nothing.
  std::string commit();

 private:
  int64_t next_global_pid(const record::Process& info);

  TableChoice choice_;
  Database database_;
  StringTable strings_{database_};
  RangeSearch step_search_{choice_.step};
  std::optional<ProcessRows> rows_;
  std::set<int64_t> global_pids_;
  Nanoseconds end_ = 0;
  std::vector<std::string> missing_;
};

}  // namespace ctrace
