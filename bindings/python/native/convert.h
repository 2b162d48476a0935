// Copies the library's values into the package's frozen dataclasses, so that no Python object
// points into another. Everything here needs the GIL, and throws what Python raises.
#pragma once

#include <pybind11/pybind11.h>

#include "zkch/model/columns.h"
#include "zkch/sql/statement.h"
#include "zkch/view/overview.h"
#include "zkch/zkch.h"

namespace zkch::python {

namespace py = pybind11;

// Bytes that are not UTF-8 become lone surrogates, as in os.fsdecode.
py::object Convert(std::string_view text);
py::object Convert(absl::Time time);

template <typename Number>
  requires std::is_arithmetic_v<Number>
py::object Convert(Number number) {
  return py::cast(number);
}

// One for each class of the package, and the pieces that they share.
template <typename T>
py::object Describe(const T& value);

template <typename T>
  requires(std::is_class_v<T> && !std::is_convertible_v<T, std::string_view>)
py::object Convert(const T& value) {
  if constexpr (std::is_base_of_v<py::object, T>) {
    return value;
  } else if constexpr (requires { value.has_value(); }) {
    return value ? Convert(*value) : py::none();
  } else if constexpr (requires { value.begin(); }) {
    py::tuple items(value.size());
    size_t index = 0;
    for (const auto& item : value) items[index++] = Convert(item);
    return items;
  } else {
    return Describe(value);
  }
}

py::object Member(const char* enumeration, std::string_view value);

// Record("Gap")("path", gap.path)("reason", gap.reason).Make()
class Record {
 public:
  explicit Record(const char* type = "") : type_(type) {}

  template <typename T>
  Record& operator()(const char* name, const T& value) {
    fields_[name] = Convert(value);
    return *this;
  }

  py::object Make() const;
  const py::dict& fields() const { return fields_; }

 private:
  const char* type_;
  py::dict fields_;
};

// The exception that stands for the status, or None if it is OK.
py::object ExceptionOf(const absl::Status& status);
void Check(const absl::Status& status);

template <typename T>
T Unwrap(absl::StatusOr<T> result) {
  Check(result.status());
  return *std::move(result);
}

// clang-format off
template <> py::object Describe(const Cluster& value);
template <> py::object Describe(const Columns& value);
template <> py::object Describe(const DdlEntry& value);
template <> py::object Describe(const Finding& value);
template <> py::object Describe(const Gap& value);
template <> py::object Describe(const LogEntry& value);
template <> py::object Describe(const Mutation& value);
template <> py::object Describe(const ObjectName& value);
template <> py::object Describe(const Outcome& value);
template <> py::object Describe(const PartName& value);
template <> py::object Describe(const Plan& value);  // A dict of its fields.
template <> py::object Describe(const Refusal& value);
template <> py::object Describe(const Report& value);
template <> py::object Describe(const Statement& value);
template <> py::object Describe(const TableMetadata& value);
// clang-format on

}  // namespace zkch::python
