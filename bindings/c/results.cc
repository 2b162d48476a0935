#include "c/results.h"

#include "base/json.h"
#include "base/status.h"
#include "base/text.h"
#include "zkch/keeper/path.h"
#include "zkch/report/findings.h"
#include "zkch/report/plan.h"
#include "zkch/report/views.h"

namespace zkch::bindings {
namespace {

int CodeOf(const absl::Status& status) {
  switch (status.code()) {
    case absl::StatusCode::kOk:
      return ZKCH_OK;
    case absl::StatusCode::kInvalidArgument:
    case absl::StatusCode::kNotFound:
      return ZKCH_BAD_INPUT;
    case absl::StatusCode::kFailedPrecondition:
      return ZKCH_REFUSED;
    default:
      return ZKCH_INCOMPLETE;
  }
}

zkch_result Rendered(const absl::Status& status, std::string as_json, std::string as_text) {
  return {CodeOf(status), absl::StatusCodeToString(status.code()), Printable(Message(status)),
          std::move(as_json), std::move(as_text)};
}

// `status`, unless that is OK and something could not be read.
absl::Status OrGaps(const absl::Status& status, const std::vector<Gap>& gaps) {
  if (!status.ok() || gaps.empty()) return status;
  return Error(absl::StatusCode::kDataLoss, "{} could not be read, first {}: {}",
               Count(gaps.size(), "node"), gaps.front().path, gaps.front().reason);
}

json::array AllReplicas(const Cluster& cluster) {
  Selection all;
  all.tables.reserve(cluster.tables.size());
  for (const Table& table : cluster.tables) all.tables.push_back(&table);
  json::value view = json::parse(RenderReplicas(ViewReplicas(cluster, all), Format::kJson));
  json::array replicas;
  for (json::value& table : view.at("tables").as_array()) {
    const std::string parent = ChildPath(table.at("path").as_string(), "replicas");
    for (json::value& row : table.at("replicas").as_array()) {
      json::object& replica = row.as_object();
      replica.erase("behind");  // It needs the log, which a scan does not list.
      replica.emplace("table", table.at("path"));
      replica.emplace("path", ChildPath(parent, replica.at("name").as_string()));
      replicas.push_back(std::move(row));
    }
  }
  return replicas;
}

}  // namespace

zkch_result ResultOf(const absl::Status& error) {
  return Rendered(error, PrettyJson({{"schema", 1}, {"error", Message(error)}}), "");
}

zkch_result ResultOfOpening(const Names& notes) {
  std::string text;
  for (const std::string& note : notes) text += Printable(note) + "\n";
  return Rendered({}, PrettyJson({{"schema", 1}, {"notes", JsonStrings(notes)}}), text);
}

zkch_result ResultOf(const Cluster& cluster) {
  const View<TableRow> tables = ViewTables(cluster);
  json::value scan = json::parse(RenderTables(tables, Format::kJson));
  json::object& fields = scan.as_object();
  fields["replicas"] = AllReplicas(cluster);
  fields["hosts"] = json::parse(RenderHosts(ViewHosts(cluster), Format::kJson)).at("hosts");
  fields["tasks"] =
      json::parse(RenderDdl(ViewDdl(cluster, /*all=*/true), Format::kJson)).at("tasks");
  return Rendered(OrGaps({}, cluster.gaps), PrettyJson(scan), RenderTables(tables, Format::kText));
}

zkch_result ResultOf(const Report& report, bool has_findings) {
  zkch_result result = Rendered(report.status(), RenderReport(report, Format::kJson),
                                RenderReport(report, Format::kText));
  if (result.code == ZKCH_OK && has_findings) result.code = ZKCH_FINDINGS;
  return result;
}

zkch_result ResultOf(const ViewResult& view, Format format, std::string output) {
  zkch_result result =
      view.status.ok() ? Rendered({}, PrettyJson({{"schema", 1}}), "") : ResultOf(view.status);
  if (!output.empty()) (format == Format::kJson ? result.json : result.text) = std::move(output);
  if (result.code == ZKCH_OK && view.found) result.code = ZKCH_FINDINGS;
  return result;
}

zkch_result ResultOf(const Plan& plan) {
  return Rendered(OrGaps(plan.status(), plan.gaps), RenderPlan(plan, Format::kJson),
                  RenderPlan(plan, Format::kText));
}

zkch_result ResultOf(const Plan& plan, const Outcome& outcome, bool undoing) {
  zkch_result result = Rendered(OrGaps(outcome.status, plan.gaps),
                                RenderOutcome(plan, outcome, Format::kJson, "", undoing),
                                RenderOutcome(plan, outcome, Format::kText, "", undoing));
  // Bad input promises that nothing was changed.
  if (result.code == ZKCH_BAD_INPUT && outcome.nodes_changed > 0) result.code = ZKCH_INCOMPLETE;
  return result;
}

}  // namespace zkch::bindings
