#include "repair/actions/tree_entries.h"

#include <absl/numeric/int128.h>
#include <absl/strings/str_format.h>

#include <algorithm>

#include "model/sip_hash.h"
#include "zkch/keeper/path.h"

namespace zkch {

void GuardEntry(GuardContext& context, const SharedTree& tree, const TreeUser& user,
                const UserVerdict& verdict, Action& action) {
  const std::string label = UserLabel(tree, user);
  action.details.push_back(fmt::format("The {}: {}", label, verdict.reason));
  if (verdict.cleared || verdict.server_life.empty()) return;
  context.needs.push_back(
      {Risk::kOwnerAlive, tree.path, action.path,
       fmt::format("The server of the {} may be alive ({}). An idle {} table shows no life, and "
                   "without its entry the tree can be dropped under it.",
                   label, verdict.server_life, ToString(tree.engine))});
}

// ClickHouse hashes the entry's lines but the first, which is the format's version.
std::string ReaderNodeName(std::string_view entry) {
  std::string fields(entry.substr(entry.find('\n') + 1));
  std::erase(fields, '\n');
  const std::array<uint8_t, 16> hash = ClickHouseSipHash(std::move(fields));
  absl::uint128 number = 0;
  for (size_t i = hash.size(); i-- > 0;) number = number << 8 | hash[i];
  return absl::StrFormat("%u", number);
}

absl::StatusOr<Transaction> GuardIdleReaders(Runner& runner, TreeReader& tree,
                                             const std::string& registry, const Names& entries) {
  Transaction guard;
  if (entries.empty()) return guard;
  const absl::StatusOr<Names> names = tree.ListOne(registry);
  if (absl::IsNotFound(names.status())) return guard;
  ZKCH_RETURN_IF_ERROR(names.status());
  // By value, in case a release names these nodes otherwise.
  for (const std::string& name : *names) {
    const std::string path = ChildPath(registry, name);
    ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> reader, tree.Find(path));
    if (!reader || std::ranges::count(entries, reader->data) == 0) continue;
    return runner.Refuse(refusal::kReplicaActive, path,
                         "A table that the plan took for gone or idle has begun to read.");
  }
  for (const std::string& entry : entries)
    guard.CheckAbsent(ChildPath(registry, ReaderNodeName(entry)));
  return guard;
}

absl::StatusOr<std::optional<Refusal>> CheckSameTree(TreeReader& tree, const Action& action) {
  for (const Premise& premise : action.premises) {
    ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> node, tree.Find(premise.path));
    if (!node) {
      return MakeRefusal(refusal::kOwnerGone, premise.path, "Its tree has been dropped since.");
    }
    if (node->stat.czxid != premise.czxid) {
      return MakeRefusal(refusal::kCreatedAnew, premise.path, "Its tree has been created anew.");
    }
  }
  return std::nullopt;
}

absl::StatusOr<Transaction> GuardSameTree(Runner& runner, const Action& action) {
  ZKCH_ASSIGN_OR_RETURN(std::optional<Refusal> refusal, CheckSameTree(runner.tree(), action));
  if (refusal) return runner.Refuse(*std::move(refusal));
  Transaction guard;
  for (const Premise& premise : action.premises) guard.Check(premise.path, kAnyVersion);
  return guard;
}

}  // namespace zkch
