#include <algorithm>

#include "base/text.h"
#include "repair/undo.h"
#include "zkch/keeper/path.h"
#include "zkch/model/part_name.h"
#include "zkch/model/sequence.h"

namespace zkch {
namespace {

// The saved children of `directory`, in order.
std::vector<std::string_view> SavedChildren(const SavedNodes& nodes, const std::string& directory) {
  std::vector<std::string_view> names;
  const std::string prefix = directory + "/";
  for (auto item = nodes.lower_bound(prefix);
       item != nodes.end() && item->first.starts_with(prefix); ++item) {
    if (ParentPath(item->first) == directory) names.push_back(BaseName(item->first));
  }
  return names;
}

int64_t PastSavedChildren(const SavedNodes& nodes, const std::string& directory) {
  int64_t next = 0;
  for (const std::string_view name : SavedChildren(nodes, directory)) {
    next = std::max(next, std::min(SequenceNumber(name).value_or(-1), INT64_MAX - 1) + 1);
  }
  return next;
}

// Zero if the node was not saved or holds no number.
int64_t SavedNumber(const SavedNodes& nodes, const std::string& path, int64_t plus) {
  const auto found = nodes.find(path);
  const auto number = found == nodes.end() ? std::nullopt : ParseInt(found->second.node.data);
  return number ? std::min(*number, INT64_MAX - 1) + plus : 0;
}

// For each partition, the number after the highest block that a part names.
std::map<std::string, int64_t> NextBlocks(const Restoration& table,
                                          const std::vector<Restoration>& replicas) {
  std::map<std::string, int64_t> next;
  const auto saved = table.nodes->find(ChildPath(table.action->path, "metadata"));
  if (saved == table.nodes->end()) return next;
  const absl::StatusOr<TableMetadata> metadata = ParseTableMetadata(saved->second.node.data);
  if (!metadata.ok()) return next;
  for (const Restoration& replica : replicas) {
    for (const auto name : SavedChildren(*replica.nodes, replica.action->path + "/parts")) {
      const absl::StatusOr<PartName> part = ParsePartName(name, metadata->part_name_format());
      if (!part.ok() || part->IsPatch()) continue;
      int64_t& block = next[part->partition_id];
      block =
          std::max(block, std::min(std::max(part->max_block, part->mutation), INT64_MAX - 1) + 1);
    }
  }
  return next;
}

}  // namespace

std::vector<Counter> CountersFor(const Restoration& item,
                                 const std::vector<Restoration>& replicas) {
  const SavedNodes& nodes = *item.nodes;
  const std::string& root = item.action->path;
  std::vector<Counter> counters;
  const auto add_sequence = [&](const std::string& path, int64_t at_least) {
    const auto found = nodes.find(path);
    if (found == nodes.end()) return;
    counters.push_back({Counter::Kind::kSequence, path,
                        std::max({at_least, found->second.node.stat.next_sequence(),
                                  PastSavedChildren(nodes, path)})});
  };
  if (item.action->type == Action::Type::kDropReplica) {
    const std::string queue = root + "/queue";
    if (const int64_t next = PastSavedChildren(nodes, queue); next > 0) {
      counters.push_back({Counter::Kind::kSequence, queue, next});
    }
  } else if (item.action->type == Action::Type::kDropDatabase) {
    add_sequence(root + "/counter", SavedNumber(nodes, root + "/max_log_ptr", 1));
  } else if (item.action->type == Action::Type::kDropTable) {
    int64_t log = 0;
    int64_t mutations = 0;
    for (const Restoration& replica : replicas) {
      const std::string& path = replica.action->path;
      log = std::max(log, SavedNumber(*replica.nodes, path + "/log_pointer", 0));
      mutations = std::max(mutations, SavedNumber(*replica.nodes, path + "/mutation_pointer", 1));
    }
    add_sequence(root + "/log", log);
    add_sequence(root + "/mutations", mutations);
    std::map<std::string, int64_t> blocks = NextBlocks(item, replicas);
    for (const std::string_view partition : SavedChildren(nodes, root + "/block_numbers")) {
      add_sequence(ChildPath(root + "/block_numbers", partition), blocks[std::string(partition)]);
    }
    // The schema's version is the data version of these.
    for (const char* name : {"/metadata", "/columns"}) {
      const auto found = nodes.find(root + name);
      if (found == nodes.end()) continue;
      counters.push_back({Counter::Kind::kVersion, found->first, found->second.node.stat.version});
    }
  }
  return counters;
}

absl::StatusOr<bool> IsOriginal(TreeReader& tree, const SavedNodes& nodes,
                                const std::string& path) {
  ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> node, tree.Find(path));
  const auto saved = nodes.find(path);
  return node && saved != nodes.end() && node->stat.czxid == saved->second.node.stat.czxid;
}

absl::Status RenumberHighQueue(TreeReader& tree, const Restoration& replica) {
  SavedNodes& nodes = *replica.nodes;
  const std::string queue = replica.action->path + "/queue";
  if (PastSavedChildren(nodes, queue) <= kMaxCounterSteps) return absl::OkStatus();
  // Entries that were never removed would be there twice.
  ZKCH_ASSIGN_OR_RETURN(const bool original, IsOriginal(tree, nodes, queue));
  if (original) return absl::OkStatus();
  const std::vector<std::string_view> views = SavedChildren(nodes, queue);
  const Names names(views.begin(), views.end());
  SavedNodes renamed;
  for (const std::string& name : names) {
    auto entry = nodes.extract(ChildPath(queue, name));
    entry.key() = ChildPath(queue, SequenceName("queue-", static_cast<int64_t>(renamed.size())));
    renamed.insert(std::move(entry));
  }
  nodes.merge(renamed);
  return absl::OkStatus();
}

absl::Status Advance(Runner& runner, const Counter& counter, const Transaction& guard) {
  constexpr int64_t kStepsAtOnce = 4000;
  while (true) {
    ZKCH_ASSIGN_OR_RETURN(const std::optional<Node> node, runner.tree().Find(counter.path));
    if (!node) return TryAgain(counter.path);
    const bool version = counter.kind == Counter::Kind::kVersion;
    const int64_t now = version ? node->stat.version : node->stat.next_sequence();
    if (now >= counter.target) return absl::OkStatus();
    Transaction steps;
    for (int64_t step = now; step < std::min(counter.target, now + kStepsAtOnce); ++step) {
      // Each child ever created spends a sequence number.
      version ? steps.Set(counter.path, node->data, static_cast<int32_t>(step))
              : steps.CheckAbsent(counter.path + "/zkch");
      if (steps.WireSize(0) > (size_t{4} << 20)) break;
    }
    ZKCH_RETURN_IF_ERROR(runner.CommitAll(guard, steps.operations(), version ? 1 : 2));
  }
}

}  // namespace zkch
