// The functions of Python's C API that we call, found at run time. The constructor throws if one is missing.
#pragma once

#include <stdexcept>
#include <string_view>

#include "injection/host/libraries.h"

namespace ctrace::injection {

// All of these belong to Python's stable ABI.
struct PythonApi {
  using Object = void*;

  static constexpr int kOneArgument = 8;  // METH_O
  static constexpr int kTuple = 1;        // METH_VARARGS
  static constexpr int kKeywords = 3;     // and METH_KEYWORDS, which add a dict

  template <class... More>
  struct Method {  // PyMethodDef
    const char* name;
    Object (*function)(Object self, Object argument, More...);
    int flags = kOneArgument;
    const char* documentation = nullptr;
  };

  template <class Function>
  struct Found {
    explicit Found(const char* name) {
      if (!find_function(RTLD_DEFAULT, name, call))
        throw std::runtime_error(std::string("this Python lacks the function ") + name);
    }
    Function* call = nullptr;
  };

  Found<int()> take_lock{"PyGILState_Ensure"};
  Found<void(int)> release_lock{"PyGILState_Release"};
  Found<void*()> save_thread{"PyEval_SaveThread"};
  Found<void(void*)> restore_thread{"PyEval_RestoreThread"};
  Found<Object(const char*, const char*, int)> compile{"Py_CompileString"};
  Found<Object(Object, Object, Object)> evaluate{"PyEval_EvalCode"};
  Found<Object()> builtins{"PyEval_GetBuiltins"};
  Found<Object(const char*, ...)> build{"Py_BuildValue"};
  Found<Object(Object, const char*, ...)> call{"PyObject_CallFunction"};
  Found<Object(void*, Object, Object)> new_function{"PyCFunction_NewEx"};
  Found<Object(Object, const char*)> get_item{"PyDict_GetItemString"};
  Found<Object(const char*, ssize_t)> new_bytes{"PyBytes_FromStringAndSize"};
  Found<int(Object, char**, ssize_t*)> read_bytes{"PyBytes_AsStringAndSize"};
  Found<Object(void*)> new_address{"PyLong_FromVoidPtr"};
  Found<void*(Object)> read_address{"PyLong_AsVoidPtr"};
  Found<Object(Object, const char*, const char*, ...)> call_method{"PyObject_CallMethod"};
  Found<Object()> modules{"PyImport_GetModuleDict"};
  Found<Object(const char*)> new_module{"PyModule_New"};
  Found<int(Object, const char*, Object)> set_attribute{"PyObject_SetAttrString"};
  Found<Object(Object, ssize_t)> tuple_item{"PyTuple_GetItem"};
  Found<int(Object, const char*)> compare_text{"PyUnicode_CompareWithASCIIString"};
  Found<int(int (*)(void*), void*)> call_on_main_thread{"Py_AddPendingCall"};
  Found<void(Object)> release{"Py_DecRef"};
  Found<void()> clear_error{"PyErr_Clear"};

  [[nodiscard]] std::string_view bytes_of(Object object) const {
    char* data = nullptr;
    ssize_t size = 0;
    if (object != nullptr && read_bytes.call(object, &data, &size) == 0)
      return {data, static_cast<size_t>(size)};
    clear_error.call();
    return {};
  }
};

}  // namespace ctrace::injection
