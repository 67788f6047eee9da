// A file that is too large to load at once, as an outline and as parts. docs/architecture.md has the method.
#pragma once

#include <memory>

#include "loading/parts/router.h"
#include "model/load_process.h"

namespace ctrace {

class Parts {
 public:
  // Null if the file can only be loaded whole.
  static std::unique_ptr<Parts> split(const Survey& survey, uint64_t memory, const Progress& progress);
  Parts(const Survey& survey, Plan plan, uint64_t memory, const Progress& progress);

  [[nodiscard]] PartOfFile outline() const;
  // Those of one group come in the order of time. They take their labels from `outline`, and give it their
  // counters.
  void for_each(const std::function<Process(const PartOfFile& part)>& load, Process& outline,
                const std::function<void(const Process& part)>& visit, const Progress& progress) const;

 private:
  void divide_by_time(Part like, std::vector<PartOfFile>& parts) const;
  void note_left_out(Process& process) const;
  void add_counters(const Process& part, Process& outline) const;

  Plan plan_;
  uint64_t memory_;
  SpillFile file_;
  LeftOut left_out_;
};

}  // namespace ctrace
