// The functions of zkch/c.h.
#include <absl/time/clock.h>

#include <atomic>
#include <memory>
#include <new>
#include <optional>

#include "base/status.h"
#include "base/text.h"
#include "c/results.h"
#include "common/options.h"

struct zkch_client {
  void Note(const std::string& note) const {
    if (on_note != nullptr) on_note(context, zkch::Printable(note).c_str());
  }

  zkch_note_fn on_note = nullptr;
  void* context = nullptr;
  std::optional<zkch::Client> client;  // Set once zkch_open has returned.
  zkch::Names opening_notes;
};

struct zkch_control {
  std::atomic<bool> cancelled = false;
  std::atomic<int64_t> deadline_ms = INT64_MAX;
  zkch_progress_fn progress = nullptr;
  void* context = nullptr;
};

namespace zkch::bindings {
namespace {

using Answer = absl::StatusOr<zkch_result>;

Control ControlOf(const zkch_control* given) {
  if (given == nullptr) return {};
  Control control;
  const int64_t deadline_ms = given->deadline_ms;
  if (deadline_ms != INT64_MAX) control.deadline = absl::FromUnixMillis(deadline_ms);
  control.cancelled = [given] { return given->cancelled.load(); };
  if (given->progress != nullptr) {
    control.on_progress = [given](const Progress& progress) {
      given->progress(given->context, std::string(progress.activity).c_str(), progress.nodes);
    };
  }
  return control;
}

const char* OrEmptyObject(const char* options) { return options != nullptr ? options : "{}"; }

// The result is allocated first, so that NULL never hides a change.
template <typename Body>
zkch_result* Guarded(const Body& body) noexcept {
  auto* result = new (std::nothrow) zkch_result;
  if (result == nullptr) return nullptr;
  try {
    try {
      Answer answer = body();
      *result = answer.ok() ? *std::move(answer) : ResultOf(answer.status());
    } catch (...) {
      *result = ResultOf(CaughtException());
    }
  } catch (...) {
    result->json.clear();
  }
  return result;
}

using Call = Answer (*)(const Client&, const char* argument, const Control&);

zkch_result* OnClient(const zkch_client* client, const char* argument, const zkch_control* control,
                      Call call) noexcept {
  return Guarded([&]() -> Answer {
    if (client == nullptr) return BadInput("the client is NULL");
    return call(*client->client, argument, ControlOf(control));
  });
}

Answer AnswerScan(const Client& client, const char* options, const Control& control) {
  ZKCH_ASSIGN_OR_RETURN(const ScanOptions scan, ReadScanOptions(OrEmptyObject(options)));
  ZKCH_ASSIGN_OR_RETURN(const Cluster cluster, client.Scan(scan, control));
  return ResultOf(cluster);
}

Answer AnswerOrphans(const Client& client, const char* options, const Control& control) {
  ZKCH_ASSIGN_OR_RETURN(const Request asked, ReadCheckOptions(OrEmptyObject(options)));
  ZKCH_ASSIGN_OR_RETURN(const Report report, client.FindOrphans(asked.check, asked.scan, control));
  return ResultOf(report, !report.findings.empty());
}

Answer AnswerDoctor(const Client& client, const char* options, const Control& control) {
  ZKCH_ASSIGN_OR_RETURN(const Request asked, ReadCheckOptions(OrEmptyObject(options)));
  ZKCH_ASSIGN_OR_RETURN(const Diagnosis found,
                        client.DiagnoseByTable(asked.check, asked.scan, control));
  return ResultOf(found.report, found.report.alarming());
}

Answer AnswerPlan(const Client& client, const char* request, const Control& control) {
  ZKCH_ASSIGN_OR_RETURN(const Request asked, ReadRequest(OrEmptyObject(request)));
  ZKCH_ASSIGN_OR_RETURN(const Plan plan, client.MakePlan(asked, control));
  zkch_result result = ResultOf(plan);
  // With the caller's own value, secret or not: zkch_apply needs it.
  if (!asked.value.empty()) result.json = PlanToJson(plan);
  return result;
}

enum class JournalUse : uint8_t { kPlanResume, kResume, kPlanUndo, kUndo };

zkch_result* OnJournal(const zkch_client* handle, const char* journal, const char* options,
                       const zkch_control* given, JournalUse use) noexcept {
  return Guarded([&]() -> Answer {
    if (handle == nullptr) return BadInput("the client is NULL");
    if (journal == nullptr) return BadInput("the journal is NULL");
    const Client& client = *handle->client;
    const RunOptions run{.control = ControlOf(given)};
    const bool undoing = use == JournalUse::kPlanUndo || use == JournalUse::kUndo;
    ZKCH_ASSIGN_OR_RETURN(const UndoScope scope, ReadUndoScope(OrEmptyObject(options)));
    ZKCH_ASSIGN_OR_RETURN(const Plan plan, undoing ? client.PlanUndo(journal, run.control, scope)
                                                   : client.PlanResume(journal, run.control));
    if (use == JournalUse::kPlanResume || use == JournalUse::kPlanUndo) return ResultOf(plan);
    return ResultOf(plan, undoing ? client.Undo(journal, run, scope) : client.Resume(journal, run),
                    undoing);
  });
}

Answer AnswerView(const zkch_client* client, const char* name, const char* options,
                  zkch_sink_fn sink, void* context, const Control& control) {
  if (name == nullptr) return BadInput("the name is NULL");
  Source source;
  ZKCH_ASSIGN_OR_RETURN(
      ViewRequest request,
      ReadViewRequest(name, OrEmptyObject(options), client == nullptr ? &source : nullptr));
  if (sink == nullptr && IsStream(request)) return BadInput("this output of {} needs a sink", name);
  if (client != nullptr) request.on_note = [&](const std::string& note) { client->Note(note); };
  std::string output;
  const TextSink write = [&](std::string_view piece) {
    if (sink == nullptr) {
      output += piece;
    } else if (!piece.empty() && sink(context, piece.data(), piece.size()) != 0) {
      return absl::CancelledError("the sink ended the call");
    }
    return absl::OkStatus();
  };
  ZKCH_ASSIGN_OR_RETURN(const ViewResult result,
                        client == nullptr ? RunView(source, request, write, control)
                                          : RunView(*client->client, request, write, control));
  return ResultOf(result, request.format, std::move(output));
}

Answer AnswerOpen(const char* options, const zkch_control* control, zkch_client** client) {
  if (client == nullptr) return BadInput("the place for the client is NULL");
  ZKCH_ASSIGN_OR_RETURN(Source source, ReadSource(OrEmptyObject(options)));
  auto handle = std::make_unique<zkch_client>();
  source.connection.on_note = [self = handle.get()](const std::string& note) {
    if (self->client) return self->Note(note);
    self->opening_notes.push_back(note);
  };
  ZKCH_ASSIGN_OR_RETURN(handle->client, Client::Open(source, ControlOf(control)));
  Answer answer = ResultOfOpening(handle->opening_notes);
  *client = handle.release();
  return answer;
}

Answer AnswerApply(const zkch_client* client, const char* text, const char* options,
                   const zkch_control* control) {
  if (client == nullptr) return BadInput("the client is NULL");
  if (text == nullptr) return BadInput("the plan is NULL");
  ZKCH_ASSIGN_OR_RETURN(RunOptions run, ReadRunOptions(OrEmptyObject(options)));
  ZKCH_ASSIGN_OR_RETURN(const Plan plan, PlanFromJson(text));
  run.control = ControlOf(control);
  return ResultOf(plan, client->client->Apply(plan, run), /*undoing=*/false);
}

bool Filled(const zkch_result* result) { return result != nullptr && !result->json.empty(); }

}  // namespace
}  // namespace zkch::bindings

namespace api = zkch::bindings;

const char* zkch_version() { return ZKCH_VERSION; }

int zkch_result_code(const zkch_result* result) {
  return api::Filled(result) ? result->code : ZKCH_INCOMPLETE;
}

const char* zkch_result_status(const zkch_result* result) {
  return api::Filled(result) ? result->status.c_str() : "RESOURCE_EXHAUSTED";
}

const char* zkch_result_message(const zkch_result* result) {
  return api::Filled(result) ? result->message.c_str() : "out of memory";
}

const char* zkch_result_json(const zkch_result* result) {
  return api::Filled(result) ? result->json.c_str() : R"({"schema": 1, "error": "out of memory"})";
}

const char* zkch_result_text(const zkch_result* result) {
  return api::Filled(result) ? result->text.c_str() : "";
}

void zkch_result_free(zkch_result* result) { delete result; }

zkch_control* zkch_control_new() { return new (std::nothrow) zkch_control; }

void zkch_control_set_deadline(zkch_control* control, int64_t milliseconds) {
  // Abseil's times saturate, so a huge value means no deadline.
  const absl::Time deadline = absl::Now() + absl::Milliseconds(milliseconds);
  if (control != nullptr) control->deadline_ms = absl::ToUnixMillis(deadline);
}

void zkch_control_cancel(zkch_control* control) {
  if (control != nullptr) control->cancelled = true;
}

void zkch_control_set_progress(zkch_control* control, zkch_progress_fn progress, void* context) {
  if (control == nullptr) return;
  control->progress = progress;
  control->context = context;
}

void zkch_control_free(zkch_control* control) { delete control; }

zkch_result* zkch_open(const char* options, const zkch_control* control, zkch_client** client) {
  if (client != nullptr) *client = nullptr;
  return api::Guarded([&] { return api::AnswerOpen(options, control, client); });
}

void zkch_close(zkch_client* client) { delete client; }

void zkch_set_notes(zkch_client* client, zkch_note_fn on_note, void* context) {
  if (client == nullptr) return;
  client->on_note = on_note;
  client->context = context;
}

zkch_result* zkch_view(zkch_client* client, const char* name, const char* options,
                       zkch_sink_fn sink, void* context, const zkch_control* control) {
  return api::Guarded([&] {
    return api::AnswerView(client, name, options, sink, context, api::ControlOf(control));
  });
}

zkch_result* zkch_scan(zkch_client* client, const char* options, const zkch_control* control) {
  return api::OnClient(client, options, control, api::AnswerScan);
}

zkch_result* zkch_orphans(zkch_client* client, const char* options, const zkch_control* control) {
  return api::OnClient(client, options, control, api::AnswerOrphans);
}

zkch_result* zkch_doctor(zkch_client* client, const char* options, const zkch_control* control) {
  return api::OnClient(client, options, control, api::AnswerDoctor);
}

zkch_result* zkch_plan(zkch_client* client, const char* request, const zkch_control* control) {
  return api::OnClient(client, request, control, api::AnswerPlan);
}

zkch_result* zkch_apply(zkch_client* client, const char* plan, const char* options,
                        const zkch_control* control) {
  return api::Guarded([&] { return api::AnswerApply(client, plan, options, control); });
}

zkch_result* zkch_resume(zkch_client* client, const char* journal, const zkch_control* control) {
  return api::OnJournal(client, journal, nullptr, control, api::JournalUse::kResume);
}

zkch_result* zkch_undo(zkch_client* client, const char* journal, const zkch_control* control) {
  return api::OnJournal(client, journal, nullptr, control, api::JournalUse::kUndo);
}

zkch_result* zkch_plan_resume(zkch_client* client, const char* journal,
                              const zkch_control* control) {
  return api::OnJournal(client, journal, nullptr, control, api::JournalUse::kPlanResume);
}

zkch_result* zkch_plan_undo(zkch_client* client, const char* journal, const zkch_control* control) {
  return api::OnJournal(client, journal, nullptr, control, api::JournalUse::kPlanUndo);
}

zkch_result* zkch_undo_paths(zkch_client* client, const char* journal, const char* options,
                             const zkch_control* control) {
  return api::OnJournal(client, journal, options, control, api::JournalUse::kUndo);
}

zkch_result* zkch_plan_undo_paths(zkch_client* client, const char* journal, const char* options,
                                  const zkch_control* control) {
  return api::OnJournal(client, journal, options, control, api::JournalUse::kPlanUndo);
}
