// C++ function names cut down to what a person reads.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ctrace {

// Drops the return type, namespaces and parameters of a demangled name, and keeps its template arguments,
// shortened likewise, a repeated type once. A lambda is named by its enclosing function and its own
// parameter types.
std::string short_function_name(std::string_view demangled);

// Keeps the namespaces, and drops template arguments too: "at::native::add".
std::string plain_function_name(std::string_view demangled);

// Of a demangled name; none if it is not a C++ one.
std::vector<std::string> parameter_types(std::string_view demangled);

}  // namespace ctrace
