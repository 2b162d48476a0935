#include "zkch/cluster/scan.h"

#include <algorithm>

#include "base/status.h"
#include "base/text.h"
#include "cluster/inspect.h"
#include "cluster/loaders.h"
#include "cluster/narrowing.h"
#include "cluster/shapes.h"
#include "keeper/patience.h"
#include "zkch/keeper/path.h"
#include "zkch/model/host_id.h"

namespace zkch {
namespace {

template <typename T>
std::vector<T> SortedByPath(std::deque<T>& items) {
  std::vector<T> sorted(std::make_move_iterator(items.begin()),
                        std::make_move_iterator(items.end()));
  std::ranges::sort(sorted, {}, &T::path);
  return sorted;
}

template <typename T>
void DropVanished(std::vector<T>& items) {
  std::erase_if(items, [](const T& item) { return item.name.empty(); });
}

// Descends through nodes of no known shape, and hands each recognised tree to its loader.
class Scanner {
 public:
  Scanner(TreeReader& tree, const ScanOptions& options, const Control& control)
      : options_(options),
        cluster_{tree.Now(), options.root, options.exclude},
        fetcher_(tree, cluster_, control) {}

  absl::StatusOr<Cluster> Run() {
    Visit(options_.root);
    ZKCH_RETURN_IF_ERROR(fetcher_.Run());
    while (!candidates_.empty()) {
      ZKCH_RETURN_IF_ERROR(SettleCandidates());
      ZKCH_RETURN_IF_ERROR(fetcher_.Run());
    }
    ConfirmEmptyTables();
    ZKCH_RETURN_IF_ERROR(fetcher_.Run());
    Collect();
    VisitLocks();
    ZKCH_RETURN_IF_ERROR(fetcher_.Run());
    std::ranges::sort(cluster_.idle_locks, {}, &ZeroCopyLock::path);
    return std::move(cluster_);
  }

 private:
  struct Candidate {
    std::string path;
    Node node;
    Names children;
    const Place* layout;
  };

  bool Excluded(const std::string& path) const { return !cluster_.Scanned(path); }

  void Visit(const std::string& path, bool again = false) {
    if (Excluded(path)) return;
    fetcher_.Read(path, [this, path, again](Node& node) {
      if (node.stat.num_children == 0) return VisitLeaf(path, node);
      fetcher_.List(path, [this, path, again, node = std::move(node)](Names& children) {
        if (!HasChild(children, "metadata") || Excluded(ChildPath(path, "metadata"))) {
          return Classify(path, node, children, nullptr);
        }
        VisitWithMetadata(path, node, std::move(children), again);
      });
    });
  }

  // If `metadata` is unreadable the node is left out: its shape is unknown. If it has just gone,
  // the listing is stale.
  void VisitWithMetadata(const std::string& path, const Node& node, Names children, bool again) {
    fetcher_.Read(
        ChildPath(path, "metadata"),
        [this, path, node, children = std::move(children)](const Node& metadata) {
          Classify(path, node, children, &metadata);
        },
        [this, path, again] { again ? fetcher_.AddChanged(path) : Visit(path, /*again=*/true); });
  }

  void VisitLeaf(const std::string& path, const Node& node) {
    if (LooksLikeDatabase(node.data)) {
      databases_.push_back({path, node.stat});
    } else if (path.ends_with("/task_queue/ddl")) {
      // An empty queue has no shape, and nothing in it to judge.
      queues_.push_back({path});
    } else if (node.data.empty() && !node.stat.ephemeral() && IsUuid(BaseName(path))) {
      empty_uuid_nodes_.push_back({path, node.stat});
    } else if (BaseName(ParentPath(path)) == "replicas") {
      Register(path, node, /*has_active=*/false);
    }
  }

  void Classify(const std::string& path, const Node& node, const Names& children,
                const Node* metadata) {
    const std::string_view metadata_value = metadata ? std::string_view(metadata->data) : "";
    if (LooksLikeDatabase(node.data)) return AddDatabase(path, node, children);
    if (LooksLikeTable(path, children, metadata_value)) {
      return AddTable(path, node, children, metadata);
    }
    if (const Place* layout = SuggestedLayout(node.data, children)) {
      return candidates_.push_back({path, node, children, layout});
    }
    if (LooksLikeLockRoot(path, children)) return lock_roots_.push_back(path);
    if (LooksLikeDataStore(children, metadata_value))
      return cluster_.other_residents.push_back(path);
    if (LooksLikeOtherResident(node.data, children)) cluster_.other_residents.push_back(path);
    if (HasChild(children, "is_active") && HasChild(children, "host") &&
        BaseName(ParentPath(path)) == "replicas") {
      return LoadReplica(fetcher_, strays_.emplace_back(Replica{path}));
    }
    if (HasChild(children, "active")) Register(path, node, /*has_active=*/true);
    if (std::ranges::any_of(children, IsTaskName)) return ProbeQueue(path, children);
    for (const std::string& name : children) Visit(ChildPath(path, name));
  }

  void AddDatabase(const std::string& path, const Node& node, const Names& children) {
    Database& database = databases_.emplace_back(Database{path, node.stat});
    LoadDatabase(fetcher_, database);
    VisitUnknownChildren(path, children, IsDatabaseChild, database.foreign_children);
  }

  void AddTable(const std::string& path, const Node& node, const Names& children,
                const Node* metadata) {
    Table& table = tables_.emplace_back(Table{path, node.stat, children});
    if (metadata != nullptr) {
      table.metadata_stat = metadata->stat;
      table.metadata =
          fetcher_.Parsed(ChildPath(path, "metadata"), ParseTableMetadata(metadata->data));
    }
    LoadTable(fetcher_, table);
    VisitUnknownChildren(path, children, IsTableChild, table.foreign_children);
  }

  // A candidate is what its children's names suggest only if all below it fits.
  absl::Status SettleCandidates() {
    Subtrees subtrees;
    for (const Candidate& candidate : candidates_) subtrees[candidate.path] = {candidate.layout};
    ZKCH_ASSIGN_OR_RETURN(const Inspections inspections, Inspect(fetcher_, subtrees));
    for (const auto& [path, node, children, layout] : std::exchange(candidates_, {})) {
      const std::optional<Misfit>& misfit = inspections.at(path).misfit;
      if (misfit && misfit->kind == Misfit::Kind::kUnreadable) {
        fetcher_.AddGap(path, "its shape is not known, because a node in it cannot be read",
                        /*may_hide_life=*/true);
      } else if (misfit && misfit->kind == Misfit::Kind::kForeign) {
        for (const std::string& name : children) Visit(ChildPath(path, name));
      } else if (layout == &DatabaseLayout()) {
        AddDatabase(path, node, children);
      } else {
        AddTable(path, node, children, nullptr);
      }
    }
    return absl::OkStatus();
  }

  // ClickHouse lets a table be created below another one.
  void VisitUnknownChildren(const std::string& path, const Names& children,
                            bool (*known)(std::string_view), Names& foreign) {
    for (const std::string& name : children) {
      if (known(name)) continue;
      const std::string child = ChildPath(path, name);
      if (Excluded(child)) {
        foreign.push_back(name);
        continue;
      }
      fetcher_.Read(child, [this, child, name, &foreign](const Node& node) {
        if (node.stat.num_children == 0) return;
        foreign.push_back(name);
        Visit(child);
      });
    }
  }

  // It is a queue if any child holds a task.
  void ProbeQueue(const std::string& path, const Names& children) {
    const auto unloaded = std::make_shared<std::optional<Names>>(children);
    for (const std::string& name : children) {
      const std::string child = ChildPath(path, name);
      if (!IsTaskName(name)) {
        Visit(child);
      } else if (!Excluded(child)) {
        fetcher_.Read(child, [this, path, child, unloaded](const Node& node) {
          if (!*unloaded) return;
          if (!LooksLikeTask(node.data)) return Visit(child);
          Names names = *std::exchange(*unloaded, std::nullopt);
          std::erase_if(names, [&](const auto& task) { return Excluded(ChildPath(path, task)); });
          LoadQueue(fetcher_, queues_.emplace_back(DdlQueue{path}), names);
        });
      }
    }
  }

  void Register(const std::string& path, const Node& node, bool has_active) {
    if (!ParseHostId(BaseName(path)).ok()) return;
    HostRegistration& host =
        registrations_.emplace_back(HostRegistration{path, std::string(BaseName(path)), node.stat});
    if (!has_active) return;
    fetcher_.Read(path + "/active", [&host](const Node& active) {
      host.active = true;
      host.server_uuid = ServerUuidOf(active.data).value_or("");
    });
  }

  // A table without replicas is an orphan without any evidence. One that a server drops during
  // the scan would look the same.
  void ConfirmEmptyTables() {
    for (Table& table : tables_) {
      DropVanished(table.replicas);
      if (!table.replicas.empty() || table.being_dropped) continue;
      fetcher_.List(
          table.path,
          [this, &table](const Names& children) {
            if (children == table.children) return;
            fetcher_.AddChanged(table.path);
            table.children.clear();
          },
          [&table] { table.children.clear(); });
    }
  }

  void Collect() {
    std::erase_if(tables_, [](const Table& table) { return table.children.empty(); });
    cluster_.tables = SortedByPath(tables_);
    cluster_.queues = SortedByPath(queues_);
    cluster_.databases = SortedByPath(databases_);
    cluster_.registrations = SortedByPath(registrations_);
    cluster_.stray_replicas = SortedByPath(strays_);
    cluster_.empty_uuid_nodes = SortedByPath(empty_uuid_nodes_);
    std::ranges::sort(cluster_.other_residents);
    for (DdlQueue& queue : cluster_.queues) DropVanished(queue.tasks);
    for (Database& database : cluster_.databases) DropVanished(database.replicas);
    DropVanished(cluster_.stray_replicas);
  }

  // After the tables, so that the many locks of active replicas are only counted.
  void VisitLocks() {
    std::map<std::string, Names> active_by_id;
    for (const Table& table : cluster_.tables) {
      Names active;
      for (const Replica& replica : table.replicas) {
        if (replica.active) active.push_back(replica.name);
      }
      for (const std::string& child : table.children) {
        if (!IsOldLockDirectory(child)) continue;
        LoadLocks(fetcher_, cluster_, ChildPath(table.path, child) + "/shared", table.path, active);
      }
      if (lock_roots_.empty()) continue;
      Names& shared = active_by_id[table.shared_id];
      shared.insert(shared.end(), active.begin(), active.end());
    }
    for (const std::string& root : lock_roots_) {
      const std::string id(BaseName(root));
      LoadLocks(fetcher_, cluster_, root, id, active_by_id[id]);
    }
  }

  const ScanOptions& options_;
  Cluster cluster_;
  Fetcher fetcher_;

  // Loaders hold references to these while more are added.
  std::deque<Table> tables_;
  std::deque<DdlQueue> queues_;
  std::deque<Database> databases_;
  std::deque<HostRegistration> registrations_;
  std::deque<Replica> strays_;
  std::deque<NodeRef> empty_uuid_nodes_;
  Names lock_roots_;
  std::vector<Candidate> candidates_;
};

}  // namespace

absl::StatusOr<Cluster> Scan(TreeReader& tree, const ScanOptions& options, const Control& control) {
  return Interruptible(control, [&]() -> absl::StatusOr<Cluster> {
    ZKCH_RETURN_IF_ERROR(ValidatePath(options.root));
    for (const std::string& path : options.exclude) ZKCH_RETURN_IF_ERROR(ValidatePath(path));
    return Scanner(tree, options, control).Run();
  });
}

absl::Status CheckNarrowing(TreeReader& tree, Paths paths, const ScanOptions& options) {
  for (const std::string& path : paths) {
    if (!IsAtOrUnder(path, options.root) && !IsAtOrUnder(options.root, path)) {
      return BadInput("{} is outside --root {}", path, options.root);
    }
    ZKCH_RETURN_IF_ERROR(tree.ReadOne(path).status());
  }
  return absl::OkStatus();
}

absl::Status RequireClickHouse(const Cluster& cluster, const ScanOptions& options) try {
  if (!cluster.empty() || !cluster.complete()) return absl::OkStatus();
  return Error(absl::StatusCode::kUnavailable,
               "no ClickHouse table, database or DDL queue was found under {}; check the server, "
               "its chroot and --root",
               options.root);
} catch (...) {
  return CaughtException();
}

}  // namespace zkch
