// Mutations that keep records well formed, and so reach the model: ids that name other things, extreme
// numbers, and records that are missing or repeated. Others are left to libFuzzer.
#include <array>
#include <random>
#include <vector>

#include "recording/decoder.h"
#include "recording/encoder.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t most);

namespace ctrace {
namespace {

class Mutator {
 public:
  explicit Mutator(unsigned seed) : random_(seed) {}

  size_t below(size_t limit) { return random_() % limit; }

  template <class T>
  void mutate(T& value) {
    if constexpr (std::is_enum_v<T> || std::is_integral_v<T>) {
      const auto old = static_cast<uint64_t>(value);
      constexpr uint64_t kNextGraph = uint64_t{1} << 32U;
      const std::array<uint64_t, 10> choices = {
          0,         below(16),          old + 1,   old - 1, old + kNextGraph, old - kNextGraph, UINT32_MAX,
          INT64_MAX, uint64_t{1} << 63U, UINT64_MAX};
      value = static_cast<T>(choices[below(choices.size())]);
    } else if constexpr (std::is_same_v<T, std::string>) {
      value.resize(below(value.size() + 1));
    } else if constexpr (kIs<T, std::optional>) {
      value&& below(4) == 0 ? value.reset() : mutate(value ? *value : value.emplace());
    } else if constexpr (kIs<T, std::vector>) {
      mutate_list(value);
    } else if constexpr (kIs<T, std::shared_ptr>) {
      auto copy = *value;
      mutate(copy);
      value = share(std::move(copy));
    } else if constexpr (kIs<T, std::variant>) {
      std::visit([this](auto& alternative) { this->mutate(alternative); }, value);
    } else if constexpr (requires { T::fields(value, [](const char*, auto&) {}); }) {
      size_t fields = 0;
      T::fields(value, [&](const char*, auto&) { ++fields; });
      size_t until_chosen = below(fields + 1);
      T::fields(value, [&](const char*, auto& field) {
        if (until_chosen-- == 0) this->mutate(field);
      });
    }
  }

 private:
  template <class T>
  void mutate_list(std::vector<T>& list) {
    if (list.empty()) list.emplace_back();
    const auto chosen = list.begin() + static_cast<ptrdiff_t>(below(list.size()));
    switch (below(8)) {
      case 0:
        return static_cast<void>(list.erase(chosen));
      case 1:
        return list.push_back(T(*chosen));
      default:
        mutate(*chosen);
    }
  }

  std::minstd_rand random_;
};

}  // namespace
}  // namespace ctrace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t most, unsigned seed) {
  using namespace ctrace;
  Mutator mutator(seed);
  std::vector<record::Record> records;
  std::string_view bytes(reinterpret_cast<const char*>(data), size);
  for (record::Record record; !bytes.empty() && decode_record(bytes, record);) records.push_back(record);
  if (!bytes.empty() || mutator.below(8) == 0) return LLVMFuzzerMutate(data, size, most);

  for (size_t changes = 1 + mutator.below((records.size() / 2) + 1); changes > 0; --changes)
    mutator.mutate(records);
  RecordEncoder encoder;
  std::string mutated;
  for (const record::Record& record : records) mutated += encoder.encode(record);
  return mutated.copy(reinterpret_cast<char*>(data), most);
}
