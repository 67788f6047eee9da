#include "recording/decoder.h"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "recording/layout.h"

namespace ctrace {
namespace {

class Input {
 public:
  explicit Input(std::string_view bytes) : bytes_(bytes) {}

  [[nodiscard]] bool ok() const { return ok_; }
  [[nodiscard]] std::string_view rest() const { return bytes_; }

  template <class T>
  void get(T& value) {
    if constexpr (std::is_enum_v<T> || std::is_unsigned_v<T>) {
      value = static_cast<T>(varint());
    } else if constexpr (std::is_same_v<T, float>) {
      value = std::bit_cast<float>(static_cast<uint32_t>(varint()));
    } else if constexpr (std::is_signed_v<T>) {
      const uint64_t doubled = varint();
      value = static_cast<T>((doubled & 1U) != 0 ? ~(doubled >> 1U) : doubled >> 1U);
    } else if constexpr (std::is_same_v<T, std::string>) {
      value = counted_bytes();
    } else if constexpr (std::is_same_v<T, Bytes>) {
      get(value.data);
    } else if constexpr (kIs<T, std::optional>) {
      if (varint() != 0) get(value.emplace());
    } else if constexpr (kIs<T, std::shared_ptr>) {
      auto made = std::make_shared<std::remove_const_t<typename T::element_type>>();
      get(*made);
      value = std::move(made);
    } else if constexpr (kIs<T, Rare>) {
      typename T::Value read;
      get(read);
      value = std::move(read);
    } else if constexpr (kIs<T, std::vector>) {
      get_list(value);
    } else if constexpr (kIs<T, std::variant>) {
      get_alternative(value, std::make_index_sequence<std::variant_size_v<T>>());
    } else {
      get_struct(value);
    }
  }

  uint64_t skip_alternative() {
    const uint64_t index = varint();
    counted_bytes();
    return index;
  }

 private:
  uint64_t varint() {
    if (bytes_.empty() || static_cast<unsigned char>(bytes_.front()) >= kVarintContinues)
      return long_varint();
    const auto value = static_cast<unsigned char>(bytes_.front());
    bytes_.remove_prefix(1);
    return value;
  }

  [[gnu::noinline]] uint64_t long_varint() {
    uint64_t value = 0;
    for (size_t i = 0; i < bytes_.size() && i < kLongestVarint; ++i) {
      const uint64_t byte = static_cast<unsigned char>(bytes_[i]);
      value |= (byte & (kVarintContinues - 1)) << (7 * i);
      if (byte < kVarintContinues) {
        bytes_.remove_prefix(i + 1);
        return value;
      }
    }
    return fail();
  }

  uint64_t fail() {
    ok_ = false;
    bytes_ = {};
    return 0;
  }

  // Every element takes a byte at least, which bounds what a damaged count can make us allocate.
  size_t count() {
    const uint64_t elements = varint();
    return elements <= bytes_.size() ? elements : fail();
  }

  std::string_view counted_bytes() {
    const size_t size = count();
    const std::string_view taken = bytes_.substr(0, size);
    bytes_.remove_prefix(size);
    return taken;
  }

  // It grows as it is read, since an element in memory can be forty times its bytes.
  template <class T>
  void get_list(std::vector<T>& list) {
    constexpr size_t kLongestList = 1U << 24U;
    constexpr size_t kTakenOnTrust = 1024;
    const size_t size = count();
    if (size > kLongestList) fail();
    list.reserve(std::min(size, kTakenOnTrust));
    while (ok_ && list.size() < size) get(list.emplace_back());
  }

  // Fields that an older writer lacked keep their defaults; those that a newer one added are skipped.
  template <class T>
  void get_struct(T& value) {
    Input inner(counted_bytes());
    T::fields(value, [&inner](std::string_view, auto& field) {
      if (!inner.bytes_.empty() || kIs<std::remove_cvref_t<decltype(field)>, std::shared_ptr>)
        inner.get(field);
    });
    if (!inner.ok_) fail();
  }

  // Alternatives that are newer than this reader decode as the first one.
  template <class Variant, size_t... Index>
  void get_alternative(Variant& value, std::index_sequence<Index...> /*unused*/) {
    static constexpr std::array<void (*)(Input&, Variant&), sizeof...(Index)> kReaders = {
        [](Input& input, Variant& out) { input.get(out.template emplace<Index>()); }...};
    const uint64_t index = varint();
    if (index < kReaders.size()) return kReaders[index](*this, value);
    counted_bytes();
    [[maybe_unused]] auto& unknown = value.template emplace<0>();
    if constexpr (std::is_same_v<Variant, record::Record>) unknown.type_number = index;
  }

  std::string_view bytes_;
  bool ok_ = true;
};

}  // namespace

bool decode_record(std::string_view& bytes, record::Record& record) {
  Input input(bytes);
  input.get(record);
  if (input.ok()) bytes = input.rest();
  return input.ok();
}

std::optional<uint64_t> skip_record(std::string_view& bytes) {
  Input input(bytes);
  const uint64_t type = input.skip_alternative();
  bytes = input.rest();
  return input.ok() ? std::optional(type) : std::nullopt;
}

}  // namespace ctrace
