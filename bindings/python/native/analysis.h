// The parts of zkch._native that analyse queries.
#pragma once

#include "python/native/call.h"

namespace zkch::python {

void DefineRanges(py::module_& module);
void DefineLifecycle(py::module_& module, py::class_<Connection>& connection);

}  // namespace zkch::python
