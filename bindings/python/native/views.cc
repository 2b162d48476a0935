#include "python/native/views.h"

#include "base/status.h"
#include "common/options.h"
#include "zkch/service.h"

namespace zkch::python {
namespace {

// `client` is null if the options name the source.
absl::StatusOr<ViewResult> RunNamedView(const Client* client, Text name, Text options,
                                        py::handle sink, bool collected, Call& call) {
  Source source;
  ZKCH_ASSIGN_OR_RETURN(
      ViewRequest request,
      bindings::ReadViewRequest(name, options, client == nullptr ? &source : nullptr));
  if (collected && (request.follow || request.name == "watch"))
    return BadInput("{} goes on until it is cancelled, so it needs a sink", name);
  source.connection.on_note = request.on_note = Call::Note;
  const TextSink write = [&](std::string_view piece) {
    if (piece.empty()) return absl::OkStatus();
    return call.CallBack([&] { sink(py::bytes(piece.data(), piece.size())); });
  };
  return client == nullptr ? RunView(source, request, write, call.control())
                           : RunView(*client, request, write, call.control());
}

py::tuple ViewEnding(absl::StatusOr<ViewResult> viewed) {
  const ViewResult result = Unwrap(std::move(viewed));
  return py::make_tuple(result.found, ExceptionOf(result.status));
}

absl::Status WatchWithCallback(const Client& client, Text options, py::handle on_change,
                               Call& call) {
  ZKCH_ASSIGN_OR_RETURN(const ViewRequest request,
                        bindings::ReadViewRequest("watch", options, nullptr));
  WatchOptions watch{request.check, request.scan};
  watch.interval = request.interval.value_or(watch.interval);
  watch.max_busy_percent = request.max_busy_percent.value_or(watch.max_busy_percent);
  const auto tell = [&](const FindingChanges& changes) {
    return call.CallBack([&] {
      std::optional<std::string> error;
      if (!changes.status.ok()) error = Printable(Message(changes.status));
      on_change(Record("FindingChanges")("appeared", changes.appeared)("changed", changes.changed)(
                    "cleared", changes.cleared)("error", error)
                    .Make());
    });
  };
  return WatchFindings(client, watch, tell, call.control());
}

}  // namespace

void DefineViews(py::module_& module, py::class_<Connection>& connection) {
  module.def("list_views", [] {
    py::dict views;
    for (const ViewInfo& view : ListViews()) views[Convert(view.name)] = Convert(view.options);
    return views;
  });
  module.def(
      "view", [](Text name, Text options, py::handle sink, bool collected, py::handle hooks) {
        Call call(hooks);
        return ViewEnding(
            call.Run([&] { return RunNamedView(nullptr, name, options, sink, collected, call); }));
      });
  connection.def("view", [](const Connection& self, Text name, Text options, py::handle sink,
                            bool collected, py::handle hooks) {
    return ViewEnding(self.Run(hooks, [&](const Client& client, Call& call) {
      return RunNamedView(&client, name, options, sink, collected, call);
    }));
  });
  connection.def("watch",
                 [](const Connection& self, Text options, py::handle on_change, py::handle hooks) {
                   Check(self.Run(hooks, [&](const Client& client, Call& call) {
                     return WatchWithCallback(client, options, on_change, call);
                   }));
                 });
}

}  // namespace zkch::python
