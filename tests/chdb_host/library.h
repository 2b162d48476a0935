// Finding functions in the chDB library, and giving up.
#pragma once

#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>

namespace zkch::test {

[[noreturn]] inline void Die(const char* reason) {
  std::fprintf(stderr, "chdb-host: %s\n", reason);
  std::_Exit(1);
}

template <typename Function>
Function* Symbol(void* library, const char* name) {
  void* address = dlsym(library, name);
  if (address == nullptr) Die(dlerror());
  return reinterpret_cast<Function*>(address);
}

}  // namespace zkch::test
