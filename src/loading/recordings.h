// Loads recordings, adding missing symbols and source lines from this machine: all at once, or a
// process at a time within a limit on memory.
#pragma once

#include <functional>
#include <set>
#include <span>

#include "loading/survey.h"
#include "loading/workers.h"
#include "model/load_process.h"
#include "model/trace.h"
#include "recording/progress.h"
#include "symbols/symbols.h"

namespace ctrace {

inline constexpr uint64_t kUsualMemory = 500'000'000;

struct LoadChoice {
  std::vector<std::string> user_code{};  // patterns for choose_origins()
  uint64_t memory = kUsualMemory;        // for Recordings::read()
};

class ProcessReader;

class Recordings {
 public:
  // Throws, naming the cause, for what is not a recording.
  explicit Recordings(std::span<const std::filesystem::path> arguments, LoadChoice choice = {});

  // In the order of trace().
  [[nodiscard]] const std::vector<Survey>& surveys() const { return surveys_; }

  // Adds a record to a process, as if its file contained it.
  void add_record(size_t position, Additions::value_type record) {
    added_[position].push_back(std::move(record));
  }

  // Calls `use` once for each process, on several threads.
  void read(const std::function<void(ProcessReader& reader)>& use, const Progress& progress = {});
  // Loads everything, ignoring the memory limit.
  void load_whole(const Progress& progress = {});

  // Valid after read() or load_whole(). After read(), a process has only its identity, status, coverage and
  // GPUs.
  [[nodiscard]] Trace& trace() { return trace_; }
  [[nodiscard]] bool is_whole() const { return is_whole_; }
  // The patterns of `user_code` that match the path of some frame in the recorded stacks.
  [[nodiscard]] const std::set<std::string>& matched() const { return matched_; }

 private:
  friend class ProcessReader;

  void read_within(uint64_t memory, const std::function<void(ProcessReader&)>& use, const Progress& progress);
  [[nodiscard]] uint64_t memory_of_all() const;

  LoadChoice choice_;
  std::vector<Survey> surveys_;
  std::vector<Additions> added_;
  Symbolizer symbolizer_;
  Trace trace_;
  bool is_whole_ = false;
  std::mutex mutex_;  // for the rest
  std::set<std::string> matched_;
  double memory_read_ = 0;
};

class ProcessReader {
 public:
  // Call once. It gives the whole process or else its parts, the outline last. See model/part.h.
  void for_each_part(const std::function<void(const Process& part)>& visit);

  // After that: the whole process, or its outline. It stays at this address.
  [[nodiscard]] Process& process() { return recordings_.trace_.processes[position_]; }
  // What its file does not hold yet.
  [[nodiscard]] Additions& additions() { return additions_; }
  // Makes the process keep its origins, strings and threads.
  void keep_source() { keeps_source_ = true; }

  // Returns once `use` has returned for all earlier processes. So what follows it runs in order.
  void wait_for_earlier() { workers_.wait_for_earlier(position_); }

 private:
  friend class Recordings;

  ProcessReader(Recordings& recordings, Workers& workers, size_t position, uint64_t memory, Progress progress)
      : recordings_(recordings),
        workers_(workers),
        position_(position),
        memory_(memory),
        progress_(std::move(progress)) {}

  Process load(const PartOfFile* part);
  void complete(Process loaded);
  void release();

  Recordings& recordings_;
  Workers& workers_;
  size_t position_;
  uint64_t memory_;
  Progress progress_;
  Additions additions_;
  bool keeps_source_ = false;
};

// Recordings::load_whole(), in one call.
Trace load_trace(std::span<const std::filesystem::path> arguments);

}  // namespace ctrace
