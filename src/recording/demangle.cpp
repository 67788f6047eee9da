#include "recording/demangle.h"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>

namespace ctrace {

std::string demangle(const std::string& symbol) {
  // With relocatable device code, nvcc puts "__nv_static_N_", N characters and "_" before a local kernel's
  // name.
  constexpr std::string_view kLocal = "__nv_static_";
  if (const size_t name = symbol.find("__Z"); symbol.starts_with(kLocal) && name != std::string::npos)
    return demangle(symbol.substr(name + 1));
  if (!symbol.starts_with("_Z")) return symbol;
  const std::unique_ptr<char, void (*)(void*)> text(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free);
  return text ? text.get() : symbol;
}

}  // namespace ctrace
