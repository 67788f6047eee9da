// Finds which graphs and executables belong together, when each is needed, and what the outline keeps of it.
#pragma once

#include <deque>

#include "loading/parts/plan.h"

namespace ctrace {

class FamilyFinder {
 public:
  explicit FamilyFinder(Plan& plan) : plan_(plan) {}

  void take(const ChunkHeader& chunk, const record::Record& record, const Topic& topic, uint64_t memory);
  // Fills in the plan's families and groups, once it has its tail.
  void conclude(uint64_t memory);

 private:
  // How much the outline needs its nodes.
  enum class Need : uint8_t { kLittle, kWasLaunchedLast, kWasBuiltLast, kHadTrouble };

  // A graph or an executable and, once they are joined, a family.
  struct Member : Plan::Family {
    uint32_t family = 0;    // leads to the member that stands for its family
    uint32_t relative = 0;  // the same for families that update each other, and so share a group
    uint64_t memory = 0;
    Correlation capture_began{};
    Correlation capture_ended{};
    Need need = Need::kLittle;
    bool is_evictable = true;

    void extend(Correlation correlation);
    void absorb(const Member& other);
  };
  struct LastUpdate {
    Correlation correlation{};
    uint32_t source = kNone;
  };

  uint32_t member_of(GraphId graph);
  uint32_t member_of(ExecutableId executable);
  uint32_t add_member();
  uint32_t root(uint32_t member, uint32_t Member::* link);
  void relate(uint32_t a, uint32_t b);
  void join(uint32_t a, uint32_t b);
  void keep_to_the_end(GraphId graph, uint32_t user);

  void take_building(const record::Record& record, const Topic& topic, uint32_t member);
  void take_update(const record::Record& record, const Topic& topic, uint32_t executable);
  void take_trouble(const record::Record& record, const Topic& topic);

  void end_captures();
  void find_troubled_captures();
  std::vector<Member*> gather_families();
  void form_groups(const std::vector<Member*>& families, uint64_t memory);
  void choose_for_outline(std::vector<Member*> families, uint64_t memory);

  Plan& plan_;
  std::deque<Member> members_;
  std::unordered_map<ExecutableId, LastUpdate> last_updates_;
  std::vector<std::pair<uint32_t, uint32_t>> in_force_;  // an update's source, and its executable
  std::map<Stream, std::vector<Correlation>> capture_ends_;
  std::vector<Correlation> troubles_;
  std::unordered_map<OriginId, std::deque<uint32_t>> last_built_;
};

}  // namespace ctrace
