// The part of zkch._native that runs views and watches findings.
#pragma once

#include "python/native/call.h"

namespace zkch::python {

void DefineViews(py::module_& module, py::class_<Connection>& connection);

}  // namespace zkch::python
