#include "dispatch/view_call.h"

#include "base/json.h"
#include "base/status.h"

namespace zkch {

ViewCall::ViewCall(const Source* source, const Client* client, const ViewRequest& asked,
                   const TextSink& output, const Control& stop)
    : request(asked), control(stop), sink(output), source_(source), client_(client) {}

absl::StatusOr<const Client*> ViewCall::Open() {
  if (client_ == nullptr) {
    ZKCH_ASSIGN_OR_RETURN(Client client, Client::Open(*source_, control));
    client_ = &opened_.emplace(std::move(client));
  }
  return client_;
}

void ViewCall::Note(const std::string& note) const {
  if (request.on_note) request.on_note(note);
}

void ViewCall::Warn(const std::vector<std::string>& warnings) const {
  if (request.on_warnings && !warnings.empty()) request.on_warnings(warnings);
}

Viewed ViewCall::Finish(std::string_view text, ViewResult result) const {
  ZKCH_RETURN_IF_ERROR(sink(text));
  return result;
}

Viewed ViewCall::FinishAsText(std::string_view text, ViewResult result) const {
  if (!json()) return Finish(text, std::move(result));
  return Finish(PrettyJson({{"schema", 1}, {"text", text}}), std::move(result));
}

absl::Status StatusOfGaps(const std::vector<Gap>& gaps) { return Report{.gaps = gaps}.status(); }

}  // namespace zkch
