#include "recording/encoder.h"

#include <bit>
#include <cstring>

#include "recording/layout.h"
#include "recording/records.h"

namespace ctrace {
namespace {

size_t store_varint(char* out, uint64_t value) {
  size_t size = 0;
  for (; value >= kVarintContinues; value >>= 7U) out[size++] = static_cast<char>(value | kVarintContinues);
  out[size++] = static_cast<char>(value);
  return size;
}

class Output {
 public:
  explicit Output(std::vector<char>& buffer) : buffer_(buffer) {}

  [[nodiscard]] std::string_view bytes() const { return {buffer_.data(), size_}; }

  template <class T>
  void put(const T& value) {
    if constexpr (std::is_enum_v<T>) {
      varint(number(value));
    } else if constexpr (std::is_same_v<T, float>) {
      varint(std::bit_cast<uint32_t>(value));
    } else if constexpr (std::is_unsigned_v<T>) {
      varint(value);
    } else if constexpr (std::is_signed_v<T>) {
      const auto doubled = static_cast<uint64_t>(value) << 1U;
      varint(value < 0 ? ~doubled : doubled);
    } else if constexpr (std::is_same_v<T, std::string>) {
      varint(value.size());
      std::memcpy(room(value.size() + 1), value.data(), value.size());
      size_ += value.size();
    } else if constexpr (std::is_same_v<T, Bytes>) {
      put(value.data);
    } else if constexpr (kIs<T, std::optional>) {
      put(value.has_value());
      if (value) put(*value);
    } else if constexpr (kIs<T, std::shared_ptr> || kIs<T, Rare>) {
      put(*value);
    } else if constexpr (kIs<T, std::vector>) {
      varint(value.size());
      for (const auto& element : value) put(element);
    } else if constexpr (kIs<T, std::variant>) {
      varint(value.index());
      std::visit([this](const auto& alternative) { this->put(alternative); }, value);
    } else {
      const size_t start = begin_struct();
      T::fields(value, [this](std::string_view, const auto& field) { this->put(field); });
      end_struct(start);
    }
  }

 private:
  char* room(size_t bytes) {
    if (buffer_.size() < size_ + bytes) buffer_.resize(2 * (size_ + bytes));
    return buffer_.data() + size_;
  }

  void varint(uint64_t value) {
    if (value >= kVarintContinues || size_ == buffer_.size()) return long_varint(value);
    buffer_[size_++] = static_cast<char>(value);
  }

  [[gnu::noinline]] void long_varint(uint64_t value) { size_ += store_varint(room(kLongestVarint), value); }

  // Most structs are short, so one byte is kept for the length and the rest is moved when that is too few.
  size_t begin_struct() {
    varint(0);
    return size_;
  }

  void end_struct(size_t start) {
    const size_t length = size_ - start;
    if (length >= kVarintContinues) {
      const auto extra = static_cast<size_t>(std::bit_width(length) - 1) / 7;
      room(extra);
      std::memmove(buffer_.data() + start + extra, buffer_.data() + start, length);
      size_ += extra;
    }
    store_varint(buffer_.data() + start - 1, length);
  }

  std::vector<char>& buffer_;
  size_t size_ = 0;
};

}  // namespace

std::string_view RecordEncoder::encode(RecordRef record) {
  Output output(buffer_);
  output.put(record.number);
  record::visit(record, [&](const auto& one) { output.put(one); });
  return output.bytes();
}

}  // namespace ctrace
