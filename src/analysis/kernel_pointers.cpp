#include "analysis/kernel_pointers.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "recording/node_words.h"

namespace ctrace {
namespace {

constexpr size_t kWord = sizeof(uint64_t);

uint64_t word_at(const std::string& bytes, size_t index) {
  uint64_t word = 0;
  if ((index + 1) * kWord <= bytes.size()) std::memcpy(&word, &bytes[index * kWord], kWord);
  return word;
}

// `count` words from `first`, and as many in each of the other rows, which are `stride` words apart.
struct Table {
  size_t first = 0;
  size_t count = 0;
  size_t rows = 1;
  size_t stride = 1;

  [[nodiscard]] bool holds(size_t word) const {
    if (word < first) return false;
    return rows == 1 ? word - first < count
                     : (word - first) / stride < rows && (word - first) % stride < count;
  }
  [[nodiscard]] bool is_all_addresses(const std::string& bytes) const {
    for (size_t i = 0; i < rows * count; ++i) {
      if (!may_be_address(word_at(bytes, first + (i / count * stride) + (i % count)))) return false;
    }
    return true;
  }
};

// A foreach kernel's struct begins with rows of addresses and a row of lengths, whose size depends on the
// version. The tensors in use are those whose chunks add up to the grid.
Table foreach_table(const std::string& bytes, uint64_t blocks) {
  constexpr uint64_t kChunk = 65536;
  constexpr size_t kMostRows = 6;
  constexpr size_t kShortestRow = 20;
  for (size_t rows = kMostRows; rows != 0; --rows) {
    for (size_t stride = kShortestRow; (rows + 1) * stride * kWord <= bytes.size(); ++stride) {
      Table table{.rows = rows, .stride = stride};
      uint64_t chunks = 0;
      for (; chunks < blocks && table.count < stride; ++table.count) {
        const uint64_t length = word_at(bytes, (rows * stride) + table.count);
        chunks = length == 0 || length > UINT32_MAX ? UINT64_MAX : chunks + ((length + kChunk - 1) / kChunk);
      }
      // Each row is about as long as the struct allows, which has 1,600 bytes besides.
      if (chunks == blocks && 2 * (rows + 3) * stride * kWord > bytes.size() && table.is_all_addresses(bytes))
        return table;
    }
  }
  return {};
}

// TensorIterator's pointers follow an OffsetCalculator of 25 dimensions, whose size tells their number.
Table iterator_table(const std::string& bytes) {
  constexpr size_t kMostOperands = 4;
  constexpr size_t kLongestRest = 9;
  for (size_t count = 1; count <= kMostOperands; ++count) {
    const Table table{.first = (304 + (100 * count) + kWord - 1) / kWord, .count = count};
    if ((bytes.size() / kWord) - (table.first + count) < kLongestRest && table.is_all_addresses(bytes))
      return table;
  }
  return {};
}

Table table_in(std::string_view name, const KernelNode& kernel, const std::string& bytes) {
  constexpr size_t kLongestPlainArray = 8;
  const size_t words = bytes.size() / kWord;
  if (contains(name, "multi_tensor_apply"))
    return words <= kLongestPlainArray ? Table() : foreach_table(bytes, kernel.grid.x);
  if (const Table all{.count = words}; words <= kLongestPlainArray && all.is_all_addresses(bytes)) return all;
  if (contains(name, "18elementwise_kernel")) return iterator_table(bytes);
  if (contains(name, "13reduce_kernel") && words > 8)
    return {.first = words - 8, .count = 2};  // source, result
  if (contains(name, "CatArrayBatchedCopy")) return {.count = kernel.grid.y};
  return {.count = contains(name, "TensorInfo") ? 1U : 0U};
}

}  // namespace

bool is_of_a_library(std::string_view kernel) {
  constexpr auto kParts = std::to_array<std::string_view>(
      {"nvjet", "xmma", "cutlass", "cudnn", "cublas", "gemm", "fmha", "flash"});
  return std::ranges::any_of(kParts, [&](std::string_view part) { return contains(kernel, part); });
}

std::vector<NodePointer> node_pointers(const Process& process, const Node& node) {
  const auto* kernel = node.as<KernelNode>();
  const std::string_view name =
      kernel == nullptr ? std::string_view() : process.strings.raw(kernel->function);
  const bool has_garbage = name.starts_with("_ZN2at") || contains(name, "multi_tensor_apply");
  std::vector<NodePointer> pointers;
  std::pair<uint32_t, Table> table(kNone, {});  // of an argument
  for (const PointerField& field : pointers_in(*node.params)) {
    NodePointer pointer{field};
    if (field.name == "source") pointer.access = Access::kReads;
    if (field.name == "destination") pointer.access = Access::kWrites;
    if (field.offset != kNone && has_garbage && kernel != nullptr && kernel->arguments) {
      if (table.first != field.position)
        table = {field.position, table_in(name, *kernel, (*kernel->arguments)[field.position].data)};
      const size_t word = field.offset / kWord;
      if (!table.second.holds(word)) continue;
      // An iterator has its result first, and a reduction last.
      if (contains(name, "elementwise_kernel") || contains(name, "13reduce_kernel"))
        pointer.access =
            (word == table.second.first) == contains(name, "elementwise") ? Access::kWrites : Access::kReads;
    } else if (field.offset != kNone) {
      // No stale addresses have been observed in the libraries' structs.
      pointer.is_trusted = field.offset == 0 || is_of_a_library(name);
    }
    pointers.push_back(pointer);
  }
  return pointers;
}

}  // namespace ctrace
