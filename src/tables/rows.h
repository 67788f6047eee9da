// The rows of one process, and the functions that write them.
#pragma once

#include <map>
#include <unordered_map>

#include "analysis/eager_work.h"
#include "analysis/findings/diagnosis.h"
#include "tables/database.h"

namespace ctrace {

// The table StringIds.
class StringTable {
 public:
  explicit StringTable(const Database& database) : rows_(database, "StringIds") {}

  int64_t id_of(const std::string& text);

 private:
  TableWriter rows_;
  std::unordered_map<std::string, int64_t> ids_;
  int64_t count_ = 0;
};

// What its parts add up to.
struct ProcessRows {
  struct OfExecutable {
    GraphId graph{};
    Nanoseconds created = 0;
    std::optional<Nanoseconds> destroyed{};
    size_t nodes = 0;
    uint64_t launches = 0;
    uint64_t samples = 0;
  };

  const Database& database;
  StringTable& strings;
  int64_t global_pid;
  Nanoseconds offset;  // from the process's clock to the tables'
  Period asked;        // on the process's clock

  std::map<ExecutableId, OfExecutable> executables{};
  EagerOrigins eager_origins{};
  uint64_t eager = 0;
  uint64_t untimed = 0;
  uint64_t next_step = 0;

  [[nodiscard]] bool is_asked(Nanoseconds start, Nanoseconds duration) const {
    return asked.touches(start, duration);
  }
  [[nodiscard]] std::optional<Nanoseconds> time_of(const std::optional<Moment>& moment) const {
    return moment ? std::optional(offset + moment->time) : std::nullopt;
  }
  [[nodiscard]] int64_t global_tid(ThreadId thread) const;
};

// Each takes what the part has of its tables.
void write_gpu_work(const Process& part, ProcessRows& rows);
void write_calls_and_ranges(const Process& part, ProcessRows& rows);
void write_graphs(const Process& part, ProcessRows& rows);
void write_launches(const Process& part, ProcessRows& rows);
void write_steps(const Process& part, const std::string& range, ProcessRows& rows);

// Once for a process, after all its parts.
void write_process(const Process& outline, ProcessRows& rows);
void write_findings(const Diagnosis& diagnosis, const ProcessRows& rows);
// Returns what the tables lack of it.
std::vector<std::string> write_coverage(const Process& outline, const ProcessRows& rows);

}  // namespace ctrace
