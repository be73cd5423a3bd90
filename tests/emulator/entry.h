// Calls a kernel with untyped arguments, and tells the launcher which types those must have.
#pragma once

namespace emulator {

// Mirrored by _Parameter in raw_module.py. `kind` is NumPy's; a struct, such as Half, has 'V'.
struct Parameter {
  char kind;
  unsigned char bytes;
  bool is_pointer, is_written;
};

template <class T>
constexpr char kind_of() {
  if constexpr (__is_class(T)) return 'V';
  else if constexpr (__is_same(T, bool)) return 'b';
  else if constexpr (T(0.5) != T(0)) return 'f';
  else return T(-1) < T(0) ? 'i' : 'u';
}

template <class T> constexpr Parameter parameter{kind_of<T>(), sizeof(T), false, false};
template <class T> constexpr Parameter parameter<T*>{kind_of<T>(), sizeof(T), true, true};
template <class T> constexpr Parameter parameter<const T*>{kind_of<T>(), sizeof(T), true, false};

template <class... Types>
int describe(void (*)(Types...), Parameter* parameters) {
  ((*parameters++ = parameter<Types>), ...);
  return sizeof...(Types);
}

template <class... Types>
void call(void (*kernel)(Types...), void** arguments) {
  struct Call {
    Call(void (*kernel)(Types...), Types... values) { kernel(values...); }
  };
  // Braces, unlike a function call, evaluate their elements from left to right.
  Call{kernel, *static_cast<Types*>(*arguments++)...};
}

}  // namespace emulator

#define EXPORT_KERNEL(...)                                                                   \
  extern "C" void run_thread(void** arguments) { emulator::call(&__VA_ARGS__, arguments); } \
  extern "C" int describe_parameters(emulator::Parameter* parameters) {                      \
    return emulator::describe(&__VA_ARGS__, parameters);                                     \
  }
