// zkch._native. Text comes in as bytes and options as JSON; zkch/_native.pyi has the signatures.
#include <pybind11/stl.h>

#include "base/status.h"
#include "common/options.h"
#include "keeper/patience.h"
#include "python/native/analysis.h"
#include "python/native/views.h"
#include "zkch/report/plan.h"
#include "zkch/sql/secrets.h"
#include "zkch/view/table.h"

namespace zkch::python {
namespace {

template <auto kParse>
py::object Parsed(Text text) {
  return Convert(Unwrap(kParse(text)));
}

PartName PartNamed(Text name, bool old_format) {
  return Unwrap(ParsePartName(name, old_format ? PartNameFormat::kV0 : PartNameFormat::kV1));
}

void DefineParsers(py::module_& module) {
  module.def("parse_log_entry", Parsed<ParseLogEntry>);
  module.def("parse_ddl_entry", Parsed<ParseDdlEntry>);
  module.def("parse_table_metadata", Parsed<ParseTableMetadata>);
  module.def("parse_columns", Parsed<ParseColumns>);
  module.def("parse_mutation", Parsed<ParseMutation>);
  module.def("parse_part_name", [](Text name, bool old) { return Convert(PartNamed(name, old)); });
  module.def("part_contains", [](Text a, bool a_old, Text b, bool b_old) {
    return PartNamed(a, a_old).Contains(PartNamed(b, b_old));
  });
  module.def("part_intersects", [](Text a, bool a_old, Text b, bool b_old) {
    return PartNamed(a, a_old).Intersects(PartNamed(b, b_old));
  });
  module.def("summarize", [](Text sql) { return Convert(Summarize(sql)); });
  module.def("mask_secrets", [](Text sql) { return Convert(MaskSecrets(sql)); });
}

void DefinePlan(py::module_& module) {
  py::class_<Plan>(module, "Plan")
      .def("fields", [](const Plan& plan) { return Convert(plan); })
      .def("check", [](const Plan& plan) { Check(plan.status()); })
      .def("text", [](const Plan& plan) { return Convert(RenderPlan(plan, Format::kText)); })
      .def("json", [](const Plan& plan) { return Convert(PlanToJson(plan)); })
      .def("save", [](const Plan& plan, Text path) {
        Check(WithoutGil([&] { return SavePlan(plan, path); }));
      });
  module.def("plan_from_json", [](Text text) { return Unwrap(PlanFromJson(text)); });
  module.def("load_plan",
             [](Text path) { return Unwrap(WithoutGil([&] { return LoadPlan(path); })); });
}

absl::StatusOr<Cluster> ScanInDetail(const Client& client, Text options, const Names& details,
                                     const Control& control) {
  ZKCH_ASSIGN_OR_RETURN(const ScanOptions scan, bindings::ReadScanOptions(options));
  ZKCH_ASSIGN_OR_RETURN(Cluster cluster, client.Scan(scan, control));
  for (Text name : details) {
    ZKCH_ASSIGN_OR_RETURN(const Selection selection, SelectTables(cluster, name));
    for (const TableAspect aspect :
         {TableAspect::kLog, TableAspect::kQueue, TableAspect::kParts, TableAspect::kMutations}) {
      ZKCH_RETURN_IF_ERROR(LoadFor(aspect, client.tree(), selection, cluster, control));
    }
  }
  return cluster;
}

absl::StatusOr<Report> Examine(const Client& client, Text options, bool doctor,
                               const Control& control) {
  ZKCH_ASSIGN_OR_RETURN(const Request asked, bindings::ReadCheckOptions(options));
  if (!doctor) return client.FindOrphans(asked.check, asked.scan, control);
  ZKCH_ASSIGN_OR_RETURN(Diagnosis diagnosis,
                        client.DiagnoseByTable(asked.check, asked.scan, control));
  return std::move(diagnosis.report);
}

absl::StatusOr<Plan> PlanRequested(const Client& client, Text request, const Control& control) {
  ZKCH_ASSIGN_OR_RETURN(const Request asked, bindings::ReadRequest(request));
  return client.MakePlan(asked, control);
}

// A tree's own methods take no control.
template <typename Read>
auto ReadUnderControl(const Connection& self, py::handle hooks, const Read& read) {
  return Unwrap(self.Run(hooks, [&](const Client& client, Call& call) {
    return Interruptible(call.control(), [&]() -> decltype(read(client)) {
      ZKCH_RETURN_IF_ERROR(call.control().Check());
      return read(client);
    });
  }));
}

void DefineReading(py::class_<Connection>& type) {
  type.def("read", [](const Connection& self, Text path, py::handle hooks) {
    const auto read = [&](const Client& client) { return client.tree().ReadOne(path); };
    return py::bytes(ReadUnderControl(self, hooks, read).data);
  });
  type.def("children", [](const Connection& self, Text path, py::handle hooks) {
    const auto read = [&](const Client& client) { return client.tree().ListOne(path); };
    return Convert(ReadUnderControl(self, hooks, read));
  });
  type.def("expand_path", [](const Connection& self, Text path, py::handle hooks) {
    const auto read = [&](const Client& client) { return client.ExpandPath(path); };
    return Convert(ReadUnderControl(self, hooks, read));
  });
  type.def("scan",
           [](const Connection& self, Text options, const Names& details, py::handle hooks) {
             return Convert(Unwrap(self.Run(hooks, [&](const Client& client, Call& call) {
               return ScanInDetail(client, options, details, call.control());
             })));
           });
  type.def("check", [](const Connection& self, Text options, bool doctor, py::handle hooks) {
    const Report report = Unwrap(self.Run(hooks, [&](const Client& client, Call& call) {
      return Examine(client, options, doctor, call.control());
    }));
    return py::make_tuple(Convert(report), Convert(report.contradictions));
  });
}

py::tuple WithException(const Outcome& outcome) {
  return py::make_tuple(Convert(outcome), ExceptionOf(outcome.status));
}

void DefineRepairs(py::class_<Connection>& type) {
  type.def("plan", [](const Connection& self, Text request, py::handle hooks) {
    return Unwrap(self.Run(hooks, [&](const Client& client, Call& call) {
      return PlanRequested(client, request, call.control());
    }));
  });
  type.def("plan_journal",
           [](const Connection& self, Text journal, bool undo, Text options, py::handle hooks) {
             const UndoScope scope = Unwrap(bindings::ReadUndoScope(options));
             return Unwrap(self.Run(hooks, [&](const Client& client, Call& call) {
               return undo ? client.PlanUndo(journal, call.control(), scope)
                           : client.PlanResume(journal, call.control());
             }));
           });
  type.def("apply", [](const Connection& self, const Plan& plan, Text options, py::handle hooks) {
    const RunOptions run = Unwrap(bindings::ReadRunOptions(options));
    return WithException(self.Run(hooks, [&](const Client& client, Call& call) {
      return client.Apply(plan, call.Watch(run));
    }));
  });
  type.def("run_journal",
           [](const Connection& self, Text journal, bool undo, Text options, py::handle hooks) {
             const UndoScope scope = Unwrap(bindings::ReadUndoScope(options));
             return WithException(self.Run(hooks, [&](const Client& client, Call& call) {
               return undo ? client.Undo(journal, call.Watch({}), scope)
                           : client.Resume(journal, call.Watch({}));
             }));
           });
}

void DefineModule(py::module_& module) {
  module.def("version", [] { return Convert(Version()); });
  DefineParsers(module);
  DefinePlan(module);
  py::class_<Connection> connection(module, "Connection");
  connection.def(py::init<Text, py::handle>()).def("close", &Connection::Close);
  DefineReading(connection);
  DefineRepairs(connection);
  DefineViews(module, connection);
  DefineRanges(module);
  DefineLifecycle(module, connection);
}

}  // namespace
}  // namespace zkch::python

PYBIND11_MODULE(_native, module) { zkch::python::DefineModule(module); }
