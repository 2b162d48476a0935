// Replicas whose schema is not the table's.
#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "check/doctor_checks.h"
#include "check/phrases.h"
#include "check/schema_versions.h"
#include "check/table_sql.h"
#include "zkch/sql/secrets.h"

namespace zkch {
namespace {

void AddLinesOnlyIn(std::string_view owner, const std::string& text, const std::string& other,
                    std::vector<std::string>& evidence) {
  const std::vector<std::string_view> theirs = Split(other, '\n');
  for (const std::string_view line : Split(text, '\n')) {
    if (line.empty() || line.ends_with(" columns:") || std::ranges::count(theirs, line) > 0)
      continue;
    std::string shown = MaskSecrets(line);
    std::ranges::replace(shown, '\t', ' ');
    evidence.push_back(fmt::format("Only the {} has: {}", owner, shown));
  }
}

// Before 20.4 an ALTER leaves no entry: replicas notice it by themselves, and that takes time.
bool MayStillNoticeAlter(const DoctorFindings& findings, const Table& table,
                         const Replica& replica) {
  const Schema& shared = *table.schema;
  const bool altered = shared.metadata.stat.version > 0 || shared.columns.stat.version > 0;
  return !replica.schema->version && altered &&
         !findings.Stuck(std::max(shared.metadata.stat.mtime_ms, shared.columns.stat.mtime_ms));
}

Finding& AddMismatch(DoctorFindings& findings, const Table& table, const Replica& replica,
                     std::string_view what) {
  const Schema& shared = *table.schema;
  const Schema& own = *replica.schema;
  const bool version_differs = own.version && *own.version != shared.metadata.stat.version;
  Finding& finding = findings.Add(
      "metadata-mismatch", replica.path, Severity::kWarning, kReplicationHeading,
      fmt::format("The {} of replica {} differs from that of {}, and no ALTER is pending. {}", what,
                  replica.name, TableLabel(table),
                  version_differs || !own.version
                      ? "ALTERs sent to it will fail."
                      : "An ALTER sent to it may give every replica its schema."));
  if (version_differs) {
    finding.evidence.push_back(fmt::format("It has schema version {}, and the table {}.",
                                           *own.version, shared.metadata.stat.version));
  }
  for (const auto member : {&Schema::metadata, &Schema::columns}) {
    const std::string& ours = (own.*member).data;
    const std::string& theirs = (shared.*member).data;
    if (ours.empty() || ours == theirs) continue;
    const size_t before = finding.evidence.size();
    AddLinesOnlyIn("table", theirs, ours, finding.evidence);
    AddLinesOnlyIn("replica", ours, theirs, finding.evidence);
    if (finding.evidence.size() == before)
      finding.evidence.emplace_back("The same lines are in another order.");
  }
  return finding;
}

// One finding, whose steps mend them all, and the others as its symptoms.
void AddWrongVersions(DoctorFindings& findings, const Table& table,
                      const std::vector<const Replica*>& replicas) {
  Finding& root = AddMismatch(findings, table, *replicas.front(), "schema version");
  std::vector<std::string> fix{"zkch", "fix"};
  RemedySteps restarts;
  for (const Replica* replica : replicas) {
    fix.push_back(replica->path);
    restarts.push_back(SqlStep(Effect::kChanges, findings.ServerLabel(*replica),
                               "SYSTEM RESTART REPLICA " + SqlNameOf(*replica)));
    if (replica == replicas.front()) continue;
    AddMismatch(findings, table, *replica, "schema version").cause = {root.kind, root.path};
  }
  if (replicas.size() == table.active_replicas()) {
    root.evidence.emplace_back(
        "No live replica has the table's version, so every ALTER fails with error 517. SYSTEM "
        "RESTORE REPLICA, an upgrade or a copy of the tree can leave that.");
  }
  root.steps = {ZkchStep(findings.options(), Effect::kChanges, std::move(fix),
                         "The schemas are equal, so no data has to move. Do not drop the table.")};
  Append(root.steps, std::move(restarts));
  const std::optional<std::string> alter = EmptyAlterSql(*replicas.back());
  for (int64_t i = 0, count = alter ? AltersToCatchUp(table) : 0; i < count; ++i) {
    root.steps.push_back(SqlStep(
        Effect::kChanges, findings.ServerLabel(*replicas.back()), *alter,
        i > 0 ? ""
              : fmt::format("Parts of a later version than the table's are never merged. Raise it "
                            "again with {} of a column that exists.",
                            Count(static_cast<uint64_t>(count), "ALTER"))));
  }
}

// Whether the replica would only gain columns by taking the table's schema.
bool OnlyLacksColumns(const Schema& own, const Schema& shared) {
  std::vector<std::string> surplus;
  AddLinesOnlyIn("replica", own.columns.data, shared.columns.data, surplus);
  return surplus.empty() && own.metadata.data == shared.metadata.data;
}

std::optional<RemedyStep> SpreadSchemaOf(const DoctorFindings& findings, const Replica& replica) {
  std::optional<std::string> alter = EmptyAlterSql(replica);
  if (!alter) return std::nullopt;
  return SqlStep(Effect::kChanges, findings.ServerLabel(replica), *std::move(alter),
                 fmt::format("This ALTER adds nothing, since the column exists, but it makes every "
                             "replica take the schema of {}.",
                             replica.name));
}

// For a replica whose own schema is to become the table's.
RemedySteps PromoteSchemaOf(const DoctorFindings& findings, const Table& table,
                            const Replica& replica, RemedyStep spread) {
  const int32_t version = table.schema->metadata.stat.version;
  if (replica.schema->version == version) return {std::move(spread)};
  return {ZkchStep(findings.options(), Effect::kChanges,
                   {"zkch", "set", replica.path + "/metadata_version", std::to_string(version),
                    "--accept", "raw-edit"}),
          SqlStep(Effect::kChanges, findings.ServerLabel(replica),
                  "SYSTEM RESTART REPLICA " + SqlNameOf(replica)),
          std::move(spread)};
}

void AddStepsForOtherSchema(const DoctorFindings& findings, const Table& table,
                            const Replica& replica, const Replica* sound_peer, Finding& finding) {
  const std::string host = findings.ServerLabel(replica);
  finding.steps = {
      SqlStep(Effect::kReads, host, "SHOW CREATE TABLE " + SqlNameOf(replica),
              "Do not restart this replica, which may come back read-only, and do not drop it. "
              "See what its server has."),
      ZkchStep(findings.options(), Effect::kReads, {"zkch", "schema", table.path},
               "Compare that with the table's schema in Keeper:")};
  std::optional<RemedyStep> spread =
      SpreadSchemaOf(findings, sound_peer != nullptr ? *sound_peer : replica);
  if (!spread) {
    finding.otherwise = {
        {fmt::format("the log of {} shows why it cannot apply the last ALTER", host),
         {ManualStep(Effect::kChanges,
                     "Remove that cause, or take the ALTER back with another. The replica keeps "
                     "trying by itself.")}}};
  } else if (sound_peer == nullptr) {
    if (table.replicas.size() > 1) spread->effect = Effect::kLosesData;
    finding.otherwise = {
        {fmt::format("SHOW CREATE TABLE shows the replica's side above, and no replica needs a "
                     "column that {} lacks",
                     replica.name),
         PromoteSchemaOf(findings, table, replica, *std::move(spread))}};
  } else if (OnlyLacksColumns(*replica.schema, *table.schema)) {
    finding.steps.push_back(*std::move(spread));
  } else {
    spread->effect = Effect::kLosesData;
    finding.otherwise = {
        {fmt::format("the table's side above is right, and the values in columns that only {} has "
                     "are saved or not needed",
                     replica.name),
         {*std::move(spread)}}};
  }
}

}  // namespace

void CheckSchemas(DoctorFindings& findings, const Table& table) {
  std::map<SchemaState, std::vector<const Replica*>> replicas;
  for (const Replica& replica : table.replicas) {
    // An inactive replica catches up when it returns.
    if (!replica.active || replica.lost || MayStillNoticeAlter(findings, table, replica)) continue;
    replicas[CompareSchemas(table, replica)].push_back(&replica);
  }
  const std::vector<const Replica*>& wrong_version = replicas[SchemaState::kOnlyVersionDiffers];
  if (!wrong_version.empty()) AddWrongVersions(findings, table, wrong_version);

  const std::vector<const Replica*>& sound = replicas[SchemaState::kSame];
  const std::vector<const Replica*>& differing = replicas[SchemaState::kDiffers];
  // An ALTER reaches every replica, so it is a plain step only if it takes nothing from any.
  const auto loses_something = [&](const Replica* replica) {
    return !OnlyLacksColumns(*replica->schema, *table.schema);
  };
  auto root = std::ranges::find_if(differing, loses_something);
  if (root == differing.end()) root = differing.begin();
  for (const Replica* replica : differing) {
    Finding& finding = AddMismatch(findings, table, *replica, "schema");
    if (replica != *root) {
      finding.cause = {finding.kind, (*root)->path};
    } else if (sound.empty() && !wrong_version.empty()) {
      finding.cause = {finding.kind, wrong_version.front()->path};
    } else {
      AddStepsForOtherSchema(findings, table, *replica, sound.empty() ? nullptr : sound.front(),
                             finding);
    }
  }
}

}  // namespace zkch
