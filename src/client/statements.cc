#include "zkch/statements.h"

#include <algorithm>

#include "base/status.h"
#include "base/text.h"
#include "check/statement_checks.h"
#include "check/steps.h"
#include "keeper/errors.h"
#include "keeper/patience.h"
#include "zkch/keeper/path.h"

namespace zkch {
namespace {

// Whether the result has a value. An unreadable node becomes a gap.
template <typename T>
absl::StatusOr<bool> IsThere(const absl::StatusOr<T>& result, const std::string& path,
                             Cluster& cluster) {
  if (result.ok() || absl::IsNotFound(result.status())) return result.ok();
  if (!absl::IsPermissionDenied(result.status())) return result.status();
  const auto place = std::ranges::lower_bound(cluster.gaps, path, {}, &Gap::path);
  if (place == cluster.gaps.end() || place->path != path)
    cluster.gaps.insert(place, {path, Message(result.status())});
  return false;
}

// A scan keeps only what it recognises, and an empty node blocks a CREATE too.
absl::Status FindMatchingNodes(TreeReader& tree, const std::string& pattern, Cluster& cluster,
                               std::vector<NodeRef>& found) {
  Names level{"/"};
  for (const std::string_view component : Split(std::string_view(pattern).substr(1), '/')) {
    if (component.find('{') == std::string_view::npos) {
      for (std::string& path : level) path = ChildPath(path, component);
      continue;
    }
    Names next;
    const std::vector<absl::StatusOr<Names>> lists = tree.List(level);
    for (size_t i = 0; i < level.size(); ++i) {
      ZKCH_ASSIGN_OR_RETURN(const bool there, IsThere(lists[i], level[i], cluster));
      if (!there) continue;
      for (const std::string& name : *lists[i]) {
        if (FitsPattern(component, name)) next.push_back(ChildPath(level[i], name));
      }
    }
    level = std::move(next);
  }
  const std::vector<absl::StatusOr<Node>> nodes = tree.Read(level);
  for (size_t i = 0; i < level.size(); ++i) {
    ZKCH_ASSIGN_OR_RETURN(const bool there, IsThere(nodes[i], level[i], cluster));
    if (there) found.push_back({level[i], nodes[i]->stat});
  }
  return absl::OkStatus();
}

bool WasScanned(const std::string& path, const ScanOptions& scan) {
  return IsAtOrUnder(path, scan.root) &&
         std::ranges::none_of(scan.exclude,
                              [&](const auto& subtree) { return IsAtOrUnder(path, subtree); });
}

// Any server may be the initiator, so a cluster has every host that one of them lists.
void AddClustersOfServers(PreflightOptions& options) {
  std::map<std::string, std::set<std::pair<std::string, uint16_t>>> listed;
  for (const ServerAnswers& answers : options.check.evidence.answers) {
    if (!answers.clusters) continue;
    for (const ClusterHost& row : *answers.clusters)
      listed[row.cluster].emplace(row.host, row.port);
  }
  for (const auto& [name, hosts] : listed) {
    std::vector<HostId>& members = options.clusters[name] = {};
    for (const auto& [host, port] : hosts) members.push_back({host, port});
  }
}

absl::StatusOr<Preflight> ReadAndCheck(const Client& client, std::string_view sql,
                                       PreflightOptions options, const ScanOptions& scan,
                                       const Control& control) {
  if (const std::optional<ServerConfig>& config = client.config())
    options.clusters.insert(config->clusters.begin(), config->clusters.end());
  ZKCH_ASSIGN_OR_RETURN(const std::vector<Statement> statements, SummarizeScript(sql));
  ZKCH_ASSIGN_OR_RETURN(Cluster cluster, client.ScanEvenIfEmpty(scan, control));
  ZKCH_ASSIGN_OR_RETURN(options.check, client.WithAnswers(cluster, options.check, {}, control));
  AddClustersOfServers(options);
  ZKCH_RETURN_IF_ERROR(LoadDdlDetails(client.tree(), cluster, control));
  for (int round = 0; round < 2; ++round) {
    ZKCH_RETURN_IF_ERROR(
        LoadDetails(client.tree(), DetailsForPreflight(cluster, statements), cluster, control));
  }
  std::vector<NodeRef> existing;
  std::vector<std::string> outside;
  for (const Statement& statement : statements) {
    const std::optional<std::string> pattern = CreatedPathPattern(statement);
    if (!pattern) continue;
    if (!WasScanned(*pattern, scan)) outside.push_back(*pattern);
    ZKCH_RETURN_IF_ERROR(FindMatchingNodes(client.tree(), *pattern, cluster, existing));
  }
  std::erase_if(existing, [&](const NodeRef& node) { return !WasScanned(node.path, scan); });
  Preflight result = CheckStatements(cluster, statements, existing, options);
  for (const std::string& path : outside)
    result.unseen.push_back(path + " is outside what was scanned.");
  return result;
}

}  // namespace

absl::StatusOr<Preflight> PreflightAfterFailure(const absl::Status& failure) try {
  if (!failure.GetPayload(kClosesConnections)) return failure;
  Preflight result{.unseen = {"Nothing else was checked: the tree could not be read."},
                   .tree_read = false};
  result.report.findings.push_back(
      {.kind = "no-leader",
       .path = "/",
       .severity = Severity::kCritical,
       .summary = "Keeper accepts connections and closes them, as it does without a leader.",
       .evidence = {Message(failure)},
       .group = "The ensemble",
       .steps = {ManualStep(Effect::kReads,
                            "Send `srvr` to each member: a majority must be up, and one must lead. "
                            "If one does, check the port, TLS and the limit on connections.")}});
  WriteRemedies(result.report.findings);
  return result;
} catch (...) {
  return CaughtException();
}

absl::StatusOr<Preflight> RunPreflight(const Client& client, std::string_view sql,
                                       const PreflightOptions& options, const ScanOptions& scan,
                                       const Control& control) {
  return Interruptible(control, [&]() -> absl::StatusOr<Preflight> {
    absl::StatusOr<Preflight> result = ReadAndCheck(client, sql, options, scan, control);
    return result.ok() ? std::move(result) : PreflightAfterFailure(result.status());
  });
}

absl::StatusOr<Preflight> RunPreflight(const Source& source, std::string_view sql,
                                       const PreflightOptions& options, const ScanOptions& scan,
                                       const Control& control) {
  return Interruptible(control, [&]() -> absl::StatusOr<Preflight> {
    ZKCH_RETURN_IF_ERROR(SummarizeScript(sql).status());
    const absl::StatusOr<Client> client = Client::Open(source, control);
    return client.ok() ? RunPreflight(*client, sql, options, scan, control)
                       : PreflightAfterFailure(client.status());
  });
}

}  // namespace zkch
