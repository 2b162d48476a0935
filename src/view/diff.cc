#include "zkch/view/diff.h"

#include <algorithm>

#include "base/status.h"
#include "base/text.h"
#include "keeper/patience.h"
#include "view/shared.h"
#include "zkch/keeper/path.h"
#include "zkch/sql/secrets.h"

namespace zkch {
namespace {

// Calls `visit` for each key, with null for the side that lacks it.
template <typename T, typename Visit>
void PairUp(const std::vector<T>& before, const std::vector<T>& after, std::string T::*key,
            Visit visit) {
  std::map<std::string_view, std::pair<const T*, const T*>> pairs;
  for (const T& item : before) pairs[item.*key].first = &item;
  for (const T& item : after) pairs[item.*key].second = &item;
  for (const auto& [name, pair] : pairs) visit(pair.first, pair.second);
}

Names OnlyIn(const Names& items, const Names& others) {
  const std::set<std::string_view> theirs(others.begin(), others.end());
  Names only;
  std::ranges::copy_if(items, std::back_inserter(only),
                       [&](const std::string& item) { return !theirs.contains(item); });
  return only;
}

Names ResultLines(const Cluster& cluster, const DdlTask& task) {
  Names lines;
  for (const auto& [host, run] : RunsOf(cluster, task)) {
    lines.push_back(fmt::format("{} {}{}", run.host, ToString(run.state),
                                run.error.empty() ? "" : ": " + run.error));
  }
  return lines;
}

Names DefinitionLines(const Database& database) {
  Names lines;
  for (const auto& [table, definition] : database.definitions) {
    lines.push_back(fmt::format("{}: {}", table, MaskSecrets(Trim(definition))));
  }
  return lines;
}

class Differ {
 public:
  Differ(const Cluster& before, const Cluster& after) : before_(before), after_(after) {}

  std::vector<Difference> Run() {
    PairUp(before_.tables, after_.tables, &Table::path, [&](auto* a, auto* b) { Tables(a, b); });
    PairUp(before_.databases, after_.databases, &Database::path,
           [&](auto* a, auto* b) { Databases(a, b); });
    PairUp(before_.queues, after_.queues, &DdlQueue::path, [&](auto* a, auto* b) {
      const std::vector<DdlTask> none;
      owner_ = (b ? b : a)->path;
      name_.clear();
      PairUp(a ? a->tasks : none, b ? b->tasks : none, &DdlTask::name,
             [&](auto* x, auto* y) { Tasks(x, y); });
    });
    std::ranges::stable_sort(found_, {}, &Difference::owner);
    return std::move(found_);
  }

 private:
  bool Readable(std::string_view path) const {
    return !TouchesGap(before_, path) && !TouchesGap(after_, path);
  }

  void Add(std::string kind, const std::string& path, std::string summary, const Names& before = {},
           const Names& after = {}) {
    found_.push_back({std::move(kind), path, owner_, name_, std::move(summary),
                      OnlyIn(before, after), OnlyIn(after, before)});
  }

  // Reports what only one side has, and says whether both have it.
  bool InBoth(bool before, bool after, std::string_view noun, const std::string& path,
              std::string summary) {
    if (before && after) return true;
    if (!TouchesGap(before ? after_ : before_, path)) {
      Add(fmt::format("{}-{}", noun, before ? "removed" : "added"), path, std::move(summary));
    }
    return false;
  }

  void Tables(const Table* a, const Table* b) {
    const Table& table = b ? *b : *a;
    owner_ = table.path;
    name_ = table.name().empty() && a ? a->name() : table.name();
    if (!InBoth(a, b, "table", table.path, Count(table.replicas.size(), "replica"))) return;
    if (a->marked_dropped != b->marked_dropped) {
      Add("table-changed", table.path,
          b->marked_dropped ? "marked as dropped" : "no longer marked as dropped");
    }
    if (a->name() != b->name() && !a->name().empty() && !b->name().empty()) {
      Add("table-changed", table.path, "renamed", {a->name()}, {b->name()});
    }
    Schemas(table.path, "the table", a->schema, b->schema);
    PairUp(a->replicas, b->replicas, &Replica::name, [&](auto* x, auto* y) { Replicas(x, y); });
    if (!a->mutations || !b->mutations) return;
    PairUp(*a->mutations, *b->mutations, &MutationNode::name,
           [&](auto* x, auto* y) { Mutations(x, y); });
  }

  void Mutations(const MutationNode* a, const MutationNode* b) {
    const MutationNode& node = b ? *b : *a;
    const std::string path = ChildPath(owner_, "mutations/" + node.name);
    if (InBoth(a, b, "mutation", path, node.name + ": " + MaskedCommands(node)) &&
        a->mutation.commands != b->mutation.commands) {
      Add("mutation-changed", path, node.name, {MaskedCommands(*a)}, {MaskedCommands(*b)});
    }
  }

  // Unmasked values are compared, so a changed secret is reported, though not shown.
  void Schemas(const std::string& path, const std::string& whose, const std::optional<Schema>& a,
               const std::optional<Schema>& b) {
    if (!a || !b || !Readable(path + "/columns") || !Readable(path + "/metadata")) return;
    if (a->columns.data == b->columns.data && a->metadata.data == b->metadata.data) return;
    Add("schema-changed", path, whose, SchemaLines(a->columns.data, a->metadata.data),
        SchemaLines(b->columns.data, b->metadata.data));
  }

  // Of a table or of a database.
  template <typename T>
  void Activity(const T& a, const T& b, std::string_view node) {
    if (a.active == b.active || !Readable(ChildPath(b.path, node))) return;
    Add(b.active ? "replica-activated" : "replica-deactivated", b.path, b.name);
  }

  void Replicas(const Replica* a, const Replica* b) {
    const Replica& replica = b ? *b : *a;
    const std::string& path = replica.path;
    const std::string& name = replica.name;
    const std::string host = HostOf(replica);
    if (!InBoth(a, b, "replica", path, host.empty() ? name : name + " on " + host)) return;
    Activity(*a, *b, "is_active");
    if (a->lost != b->lost && Readable(path + "/is_lost")) {
      Add(b->lost ? "replica-lost" : "replica-recovered", path, name);
    }
    const auto address = [](const Replica& each) {
      return each.address ? HostOf(each) : each.host ? "never activated" : "half dropped";
    };
    if (address(*a) != address(*b) && Readable(path + "/host")) {
      Add("host-changed", path, name, {address(*a)}, {address(*b)});
    }
    if (a->parts && b->parts && a->parts != b->parts && Readable(path + "/parts")) {
      Add("parts-changed", path,
          fmt::format("{} has {}, had {}", name, Count(b->parts->size(), "part"), a->parts->size()),
          *a->parts, *b->parts);
    }
    Schemas(path, name, a->schema, b->schema);
    if (a->mutation_pointer && b->mutation_pointer && a->mutation_pointer != b->mutation_pointer &&
        Readable(path + "/mutation_pointer")) {
      const auto id = [](const std::string& pointer) { return pointer.empty() ? "none" : pointer; };
      Add("mutation-progress", path,
          fmt::format("{} has finished up to {}, had {}", name, id(*b->mutation_pointer),
                      id(*a->mutation_pointer)));
    }
  }

  void Databases(const Database* a, const Database* b) {
    const Database& database = b ? *b : *a;
    owner_ = database.path;
    name_ = database.name;
    if (!InBoth(a, b, "database", owner_, Count(database.replicas.size(), "replica"))) return;
    if (a->definitions != b->definitions && Readable(ChildPath(owner_, "metadata"))) {
      Add("schema-changed", owner_, "the database", DefinitionLines(*a), DefinitionLines(*b));
    }
    PairUp(a->replicas, b->replicas, &DatabaseReplica::name, [&](auto* x, auto* y) {
      const DatabaseReplica& replica = y ? *y : *x;
      if (InBoth(x, y, "replica", replica.path, replica.name)) Activity(*x, *y, "active");
    });
  }

  void Tasks(const DdlTask* a, const DdlTask* b) {
    const DdlTask& task = b ? *b : *a;
    const std::string summary = task.name + ": " + MaskedQuery(task);
    if (!InBoth(a, b, "task", task.path, summary) || !Readable(task.path)) return;
    if (Loaded(a->entry).query != Loaded(b->entry).query) {
      Add("task-changed", task.path, task.name, {MaskedQuery(*a)}, {MaskedQuery(*b)});
    }
    if (a->tombstone() != b->tombstone()) {
      Add("task-changed", task.path,
          task.name + (b->tombstone() ? ": its removal was begun" : ": no longer being removed"));
    }
    const Names before = ResultLines(before_, *a);
    const Names after = ResultLines(after_, *b);
    if (before != after) Add("task-progress", task.path, summary, before, after);
  }

  const Cluster& before_;
  const Cluster& after_;
  std::string owner_;
  std::string name_;
  std::vector<Difference> found_;
};

}  // namespace

absl::StatusOr<Cluster> ScanForDiff(TreeReader& tree, const ScanOptions& options,
                                    const Control& control) {
  return Interruptible(control, [&]() -> absl::StatusOr<Cluster> {
    ZKCH_ASSIGN_OR_RETURN(Cluster cluster, Scan(tree, options, control));
    std::vector<DetailRequest> requests;
    requests.reserve(cluster.tables.size());
    for (const Table& table : cluster.tables) {
      requests.push_back({.table = table.path, .parts = true, .mutations = true, .schemas = true});
    }
    ZKCH_RETURN_IF_ERROR(LoadDetails(tree, requests, cluster, control));
    ZKCH_RETURN_IF_ERROR(LoadDdlDetails(tree, cluster, control));
    return cluster;
  });
}

ClusterDiff DiffClusters(const Cluster& before, const Cluster& after) {
  ClusterDiff diff{before.now, after.now, Differ(before, after).Run()};
  for (const Gap& gap : before.gaps) diff.gaps.push_back({gap.path, "in A: " + gap.reason});
  for (const Gap& gap : after.gaps) diff.gaps.push_back({gap.path, "in B: " + gap.reason});
  std::ranges::stable_sort(diff.gaps, {}, &Gap::path);
  diff.not_compared = {
      "sequence counters, versions, ACLs, logs, queues, deduplication hashes, locks and other "
      "nodes; --exact compares these too, and so proves a copy"};
  return diff;
}

}  // namespace zkch
