// A ReplicatedMergeTree table, or what is left of one.
#include "base/text.h"
#include "cluster/inspect.h"
#include "cluster/loaders.h"
#include "cluster/scanner.h"
#include "cluster/shapes.h"
#include "zkch/keeper/path.h"

namespace zkch {
namespace {

// Its absence makes a replica an orphan without any evidence, so a missing `host` is confirmed by
// a listing, which is one consistent view.
void ConfirmHalfDropped(Fetcher& fetcher, Replica& replica) {
  const std::string name = std::exchange(replica.name, "");
  fetcher.List(replica.path, [&fetcher, &replica, name](const Names& children) {
    replica.name = name;
    if (HasChild(children, "host") || HasChild(children, "is_active")) {
      fetcher.AddChanged(replica.path);
    } else if (!MayBeReplica(children)) {
      fetcher.AddGap(replica.path, "it is not shaped like a replica");
    }
  });
}

// Peers write `is_lost`, so that one says nothing about the replica's own server.
void LoadLastWrite(Fetcher& fetcher, Replica& replica) {
  for (const char* name :
       {"mutation_pointer", "min_unprocessed_insert_time", "max_processed_insert_time"}) {
    fetcher.Read(ChildPath(replica.path, name), [&replica](const Node& node) {
      replica.last_write_ms = std::max(replica.last_write_ms, node.stat.mtime_ms);
    });
  }
}

void LoadTable(Fetcher& fetcher, Table& table) {
  const auto read = [&](std::string_view child, std::function<void(Node&)> found) {
    if (HasChild(table.children, child))
      fetcher.Read(ChildPath(table.path, child), std::move(found));
  };
  read("log", [&](const Node& node) { table.log_stat = node.stat; });
  read("table_shared_id", [&](Node& node) { table.shared_id = std::move(node.data); });
  table.marked_dropped = HasChild(table.children, "dropped");
  read("dropped", [&](const Node& node) { table.being_dropped = node.stat.num_children > 0; });
  // The version is read before the listing, so that it vouches for no replica that was not seen.
  read("replicas", [&](const Node& node) {
    table.replicas_stat = node.stat;
    fetcher.List(ChildPath(table.path, "replicas"), [&](const Names& names) {
      table.replicas.resize(names.size());
      for (size_t i = 0; i < names.size(); ++i) {
        table.replicas[i].path = ChildPath(ChildPath(table.path, "replicas"), names[i]);
        LoadReplica(fetcher, table.replicas[i]);
      }
    });
  });
}

class TableShape : public Shape {
 public:
  using Shape::Shape;

  bool Matches(const VisitedNode& visited) const override {
    return HasTableMetadata(visited) || HasChild(visited.children, kRestoreMarker) ||
           SuggestedLayout(visited.node.data, visited.children) == &TableLayout();
  }

  void Load(const VisitedNode& visited) override {
    if (HasChild(visited.children, kRestoreMarker)) {
      fetcher().AddGap(visited.path,
                       "a restore has not finished it; if that run has stopped, give its journal "
                       "to zkch resume or zkch undo",
                       /*may_hide_life=*/true);
    } else if (HasTableMetadata(visited)) {
      Add(visited);
    } else {
      possible_remains_.push_back(visited);
    }
  }

  // Without its `metadata`, a node is a table only if all below it fits.
  absl::Status LoadDeferred() override {
    if (possible_remains_.empty()) return absl::OkStatus();
    Subtrees subtrees;
    for (const VisitedNode& visited : possible_remains_) subtrees[visited.path] = {&TableLayout()};
    ZKCH_ASSIGN_OR_RETURN(const Inspections inspections, Inspect(fetcher(), subtrees));
    for (const VisitedNode& visited : std::exchange(possible_remains_, {})) {
      const std::optional<Misfit>& misfit = inspections.at(visited.path).misfit;
      if (misfit && misfit->kind == Misfit::Kind::kUnreadable) {
        fetcher().AddGap(visited.path,
                         "its shape is not known, because a node in it cannot be read",
                         /*may_hide_life=*/true);
      } else if (misfit && misfit->kind == Misfit::Kind::kForeign) {
        scanner().PassOn(*this, visited);
      } else {
        Add(visited);
      }
    }
    return absl::OkStatus();
  }

  absl::Status Collect(Cluster& cluster) override {
    for (Table& table : tables_) {
      DropVanished(table.replicas);
      if (table.replicas.empty() && !table.being_dropped) ConfirmEmpty(table);
    }
    ZKCH_RETURN_IF_ERROR(fetcher().Run());
    std::erase_if(tables_, [](const Table& table) { return table.children.empty(); });
    cluster.tables = SortedByPath(tables_);
    return absl::OkStatus();
  }

 private:
  static bool HasTableMetadata(const VisitedNode& visited) {
    return LooksLikeTable(visited.path, visited.children, visited.metadata_value());
  }

  void Add(const VisitedNode& visited) {
    Table& table = tables_.emplace_back(Table{visited.path, visited.node.stat, visited.children});
    if (HasTableMetadata(visited)) {
      table.metadata_stat = visited.metadata->stat;
      table.metadata = fetcher().Parsed(ChildPath(table.path, "metadata"),
                                        ParseTableMetadata(visited.metadata->data));
    }
    LoadTable(fetcher(), table);
    scanner().VisitUnknownChildren(visited, IsTableChild, table.foreign_children);
  }

  // A table without replicas is an orphan without any evidence. One that a server drops during
  // the scan would look the same.
  void ConfirmEmpty(Table& table) {
    fetcher().List(
        table.path,
        [this, &table](const Names& children) {
          if (children == table.children) return;
          fetcher().AddChanged(table.path);
          table.children.clear();
        },
        [&table] { table.children.clear(); });
  }

  std::deque<Table> tables_;
  std::vector<VisitedNode> possible_remains_;
};

}  // namespace

void LoadReplica(Fetcher& fetcher, Replica& replica) {
  const auto read = [&](std::string_view child, std::function<void(Node&)> found) {
    fetcher.Read(ChildPath(replica.path, child), std::move(found));
  };
  // `host` before `is_active`: an activation between the two then shows in one of them.
  read("host", [&](const Node& node) {
    replica.host = node.stat;
    replica.last_write_ms = node.stat.mtime_ms;
    if (node.data.empty()) return;
    replica.address = fetcher.Parsed(replica.path + "/host", ParseReplicaAddress(node.data),
                                     /*may_hide_life=*/true);
  });
  read("is_active", [&](const Node& node) {
    replica.active = true;
    replica.active_uuid = ServerUuidOf(node.data).value_or("");
  });
  read("is_lost", [&](const Node& node) {
    replica.is_lost = node.stat;
    replica.lost = node.data != "0";
  });
  read("creator_info", [&](const Node& node) {
    const absl::StatusOr<CreatorInfo> creator = ParseCreatorInfo(node.data);
    if (!creator.ok()) return;
    replica.creator_uuid = ServerUuidOf(creator->server_uuid).value_or("");
    replica.table_uuid = ServerUuidOf(creator->table_uuid).value_or("");
  });
  read("log_pointer", [&](const Node& node) {
    replica.log_pointer = ParseInt(node.data);
    replica.last_write_ms = std::max(replica.last_write_ms, node.stat.mtime_ms);
  });
  read("parts", [&](const Node& node) { replica.parts_stat = node.stat; });
  read("queue", [&](const Node& node) { replica.queue_stat = node.stat; });
  fetcher.Read(replica.path, [&](const Node& node) {
    replica.name = BaseName(replica.path);
    replica.stat = node.stat;
    if (replica.half_dropped()) ConfirmHalfDropped(fetcher, replica);
    if (replica.host && !replica.active) LoadLastWrite(fetcher, replica);
  });
}

std::unique_ptr<Shape> MakeTableShape(Scanner& scanner) {
  return std::make_unique<TableShape>(scanner);
}

}  // namespace zkch
