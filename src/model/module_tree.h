// The parts of a program's models: PyTorch's modules, Flax's, and JAX's named scopes.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace ctrace {

enum class ModuleId : uint32_t {};  // 0 is none

struct ModelModule {
  ModuleId parent{};
  std::string name{};  // in its parent
  std::string class_name{};
  bool is_model = false;  // a whole PyTorch model, whose name the paths of its parts leave out
  std::string path{};     // "layers.5.mlp"
};

class ModuleTree {
 public:
  // Returns the existing module, if there is one.
  ModuleId add(ModelModule module);
  // Call after the last add(). Paths keep the model's name where they would otherwise be ambiguous.
  void make_paths();

  [[nodiscard]] const ModelModule& operator[](ModuleId id) const { return modules_[static_cast<size_t>(id)]; }
  // From the outermost down to this one.
  [[nodiscard]] std::vector<ModuleId> lineage(ModuleId id) const;
  // Ids run from 1 to this.
  [[nodiscard]] size_t size() const { return modules_.size() - 1; }
  [[nodiscard]] bool empty() const { return modules_.size() == 1; }

 private:
  std::vector<ModelModule> modules_{1};
  std::map<std::pair<ModuleId, std::string>, ModuleId> ids_;
};

}  // namespace ctrace
