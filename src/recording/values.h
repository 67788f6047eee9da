// The small types that records are made of, and the convention that describes a record's fields.
//
// A described struct has `static void fields(auto& self, auto&& visit)`, which calls `visit(name, member)`
// for each field. The codec, `dump` and every exporter walk that one list. Its order is the file format:
// append to it, and never reorder or remove.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <type_traits>

namespace ctrace {

enum class GraphId : uint32_t {};
enum class ExecutableId : uint32_t {};
enum class NodeId : uint64_t {};  // graph id << 32 | index, as CUPTI numbers nodes
enum class StringId : uint32_t {};
enum class ShapeId : uint32_t {};
enum class OriginId : uint32_t {};
enum class Correlation : uint64_t {};
enum class ThreadId : uint32_t {};
enum class Address : uint64_t {};  // a pointer or handle of the traced process; shown in hexadecimal

// Nanoseconds. As a point in time: since the epoch in the header of the recording file.
using Nanoseconds = int64_t;

template <class Enum>
constexpr std::underlying_type_t<Enum> number(Enum value) {
  return static_cast<std::underlying_type_t<Enum>>(value);
}

template <class T>
Address address_of(T value) {
  if constexpr (std::is_pointer_v<T>) {
    return Address{reinterpret_cast<uintptr_t>(value)};
  } else {
    return Address{value};
  }
}

constexpr GraphId graph_of(NodeId node) { return GraphId{static_cast<uint32_t>(number(node) >> 32U)}; }
constexpr uint32_t index_of(NodeId node) { return static_cast<uint32_t>(number(node)); }
constexpr NodeId node_of(GraphId graph, uint32_t index) {
  return NodeId{(uint64_t{number(graph)} << 32U) | index};
}

// Memory of the traced process whose type is not known.
struct Bytes {
  std::string data;
  bool operator==(const Bytes&) const = default;
};

struct Dim3 {
  uint32_t x = 0;
  uint32_t y = 0;
  uint32_t z = 0;
  bool operator==(const Dim3&) const = default;
  [[nodiscard]] uint64_t volume() const { return uint64_t{x} * y * z; }
  static void fields(auto& self, auto&& visit) {
    visit("x", self.x);
    visit("y", self.y);
    visit("z", self.z);
  }
};

// A large struct that most often has its default value, and then takes no room. It is stored as a plain T is.
template <class T>
class Rare {
 public:
  using Value = T;

  Rare() = default;
  Rare(T value) : value_(value == T{} ? nullptr : std::make_shared<const T>(std::move(value))) {}

  const T& operator*() const {
    static const T usual;
    return value_ ? *value_ : usual;
  }
  const T* operator->() const { return &**this; }
  bool operator==(const Rare& other) const { return **this == *other; }

 private:
  std::shared_ptr<const T> value_;
};

// Whether T is an instance of the class template Template.
template <class T, template <class...> class Template>
inline constexpr bool kIs = false;
template <template <class...> class Template, class... Arguments>
inline constexpr bool kIs<Template<Arguments...>, Template> = true;

}  // namespace ctrace
