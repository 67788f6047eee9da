// Puts a call's arguments into its NAME_params struct, for an engine that has them only as machine words.
#pragma once

#include <cuda.h>

#include <cstdint>
#include <cstring>
#include <new>
#include <type_traits>
#include <utility>

namespace ctrace::injection {

struct ArgumentLayout {
  static constexpr size_t kMostBytes = 96;

  void (*pack)(const uint64_t* words, void* params) = nullptr;
  // Null if the call takes no stream. Only after success, since it may follow a pointer.
  CUstream (*stream_of)(const void* params) = nullptr;
};

struct ArgumentWord {
  uint64_t word;

  template <class Field>
    requires std::is_scalar_v<Field>
  operator Field() const {  // NOLINT(google-explicit-constructor): it stands for a field of any type
    Field field{};
    std::memcpy(static_cast<void*>(&field), &word, sizeof(Field));  // NOLINT(bugprone-sizeof-expression)
    return field;
  }
};

// Tries one more word, until the struct has no field for it.
template <class Params, class... Taken>
void pack_arguments(const uint64_t* words, void* params, Taken... taken) {
  static_assert(sizeof(Params) <= ArgumentLayout::kMostBytes);
  if constexpr (requires { Params{taken..., ArgumentWord{}}; }) {
    pack_arguments<Params>(words + 1, params, taken..., ArgumentWord{*words});
  } else {
    new (params) Params{taken...};
  }
}

template <class Params>
consteval ArgumentLayout layout_of() {
  ArgumentLayout layout{.pack = pack_arguments<Params>};
  if constexpr (requires(Params params) { params.hStream; })
    layout.stream_of = [](const void* params) { return static_cast<const Params*>(params)->hStream; };
  if constexpr (requires(Params params) { params.stream; })
    layout.stream_of = [](const void* params) { return static_cast<const Params*>(params)->stream; };
  if constexpr (requires(Params params) { params.config; })
    layout.stream_of = [](const void* params) { return static_cast<const Params*>(params)->config->hStream; };
  return layout;
}

}  // namespace ctrace::injection
