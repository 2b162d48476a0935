#include <algorithm>
#include <set>

#include "base/text.h"
#include "cluster/inspect.h"
#include "cluster/loaders.h"
#include "cluster/shapes.h"
#include "cluster/streaming.h"
#include "keeper/counter_bounds.h"
#include "keeper/patience.h"
#include "zkch/cluster/scan.h"
#include "zkch/keeper/path.h"
#include "zkch/model/sequence.h"

namespace zkch {
namespace {

// A hash's name is shorter than this.
constexpr uint64_t kHashNameBytes = 128;

// `Item` is a name, a stat and a parsed value.
template <typename Item, typename Parse>
void LoadParsed(Fetcher& fetcher, const std::string& directory, std::vector<Item>& items,
                Parse parse) {
  fetcher.ReadChildren(
      directory, [&fetcher, &items, directory, parse](const std::string& name, const Node& node) {
        if (auto value = fetcher.Parsed(ChildPath(directory, name), parse(node.data))) {
          items.push_back({name, node.stat, *std::move(value)});
        }
      });
}

void LoadNames(Fetcher& fetcher, const std::string& directory, Names& names) {
  fetcher.List(directory, [&names](Names& found) { names = std::move(found); });
}

// The first number from `from` on that has no entry. A log has no holes, and on Keeper its Stat
// does not show where it ends.
int64_t FindEndOfLog(TreeReader& tree, const Table& table, int64_t from) {
  for (int64_t to = from + table.log_stat->num_children; from < to;) {
    const int64_t middle = from + (to - from) / 2;
    if (tree.ReadOne(ChildPath(table.path, SequenceName("log/log-", middle))).ok()) {
      from = middle + 1;
    } else {
      to = middle;
    }
  }
  return from;
}

// Reads, by number, the end of the log and the entries that each replica is to copy next. Listing
// millions of names stalls the server, or ends the session.
void SampleLongLog(Fetcher& fetcher, Table& table) {
  constexpr int64_t kReach = 1000;
  constexpr uint64_t kBytesPerName = 18;
  const std::string directory = ChildPath(table.path, "log");
  std::set<int64_t> numbers;
  const auto add = [&](int64_t from, int64_t to) {
    for (int64_t number = std::max<int64_t>(from, 0); number < to; ++number) numbers.insert(number);
  };
  int64_t furthest = 0;
  for (const Replica& replica : table.replicas) {
    const int64_t pointer = std::clamp<int64_t>(replica.log_pointer.value_or(0), 0, INT64_MAX / 2);
    if (!replica.lost) add(pointer, pointer + kReach);
    furthest = std::max(furthest, pointer);
  }
  const int64_t found = table.on_keeper ? FindEndOfLog(fetcher.tree(), table, furthest) : furthest;
  for (const int64_t end : {furthest, found, table.log_stat->next_sequence()}) {
    add(end - kReach, end + kReach);
  }
  table.log_is_partial = true;
  table.log.emplace();
  table.log_names.emplace();
  fetcher.NoteSize(directory, kBytesPerName * static_cast<uint64_t>(table.log_stat->num_children),
                   /*children=*/true);
  for (const int64_t number : numbers) {
    const std::string path = ChildPath(directory, SequenceName("log-", number));
    fetcher.Read(path, [&fetcher, &table, path](const Node& node) {
      const std::string& name = table.log_names->emplace_back(BaseName(path));
      if (auto entry = fetcher.Parsed(path, ParseLogEntry(node.data))) {
        table.log->push_back({name, node.stat, *std::move(entry)});
      }
    });
  }
}

void LoadLogNames(Fetcher& fetcher, Table& table) {
  const std::string directory = ChildPath(table.path, "log");
  table.log_names.emplace();
  fetcher.List(directory, [&fetcher, &table, directory](Names& found) {
    if (std::ssize(found) > Table::kOrdinaryLogEntries) {
      fetcher.Read(ChildPath(directory, found.front()),
                   [&table](const Node& node) { table.oldest_log_entry = node.stat; });
    }
    table.log_names = std::move(found);
    // Again, so that no name is newer than the counter.
    fetcher.Read(directory, [&table](const Node& node) { table.log_stat = node.stat; });
  });
}

void LoadSchema(Fetcher& fetcher, const std::string& path, Schema& schema) {
  fetcher.Read(ChildPath(path, "metadata"), [&](Node& node) { schema.metadata = std::move(node); });
  fetcher.Read(ChildPath(path, "columns"), [&](Node& node) { schema.columns = std::move(node); });
}

void LoadQuorums(Fetcher& fetcher, const std::string& directory, std::vector<QuorumNode>& quorums) {
  const auto add = [&fetcher, &quorums](const std::string& path, const Node& node) {
    if (auto status = fetcher.Parsed(path, ParseQuorumStatus(node.data))) {
      quorums.push_back({path, node.stat, *std::move(status)});
    }
  };
  fetcher.Read(directory + "/status",
               [add, directory](const Node& node) { add(directory + "/status", node); });
  fetcher.ReadChildren(directory + "/parallel",
                       [add, directory](const std::string& name, const Node& node) {
                         add(directory + "/parallel/" + name, node);
                       });
}

void LoadReplicaDetails(Fetcher& fetcher, const DetailRequest& request, Replica& replica) {
  if (request.parts && !replica.parts) {
    replica.packed_parts.reset();
    LoadNames(fetcher, replica.path + "/parts", replica.parts.emplace());
  }
  if (!replica.queue && std::ranges::count(request.queues, replica.name) > 0) {
    LoadParsed(fetcher, replica.path + "/queue", replica.queue.emplace(), ParseLogEntry);
  }
  if (request.schemas && !replica.schema) {
    LoadSchema(fetcher, replica.path, replica.schema.emplace());
    fetcher.Read(replica.path + "/metadata_version",
                 [&](const Node& node) { replica.schema->version = ParseInt(node.data); });
  }
  if (request.mutations && !replica.mutation_pointer) {
    replica.mutation_pointer.emplace();
    fetcher.Read(replica.path + "/mutation_pointer",
                 [&](Node& node) { replica.mutation_pointer = std::move(node.data); });
  }
  for (const auto& [name, part] : request.part_stats) {
    if (name != replica.name || replica.part_stats.contains(part)) continue;
    fetcher.Read(ChildPath(replica.path + "/parts", part),
                 [&replica, item = replica.part_stats.try_emplace(part).first](const Node& node) {
                   item->second = node.stat;
                   if (const absl::StatusOr<PartHeader> header = ParsePartHeader(node.data);
                       header.ok())
                     replica.part_columns[item->first] = header->columns_hash;
                 });
  }
}

void LoadTableDetails(Fetcher& fetcher, const DetailRequest& request, Table& table) {
  const auto child = [&](std::string_view name) { return ChildPath(table.path, name); };
  // Before the replicas' copies: an ALTER between the two then leaves a replica ahead, not behind.
  if (request.schemas && !table.schema) LoadSchema(fetcher, table.path, table.schema.emplace());
  for (Replica& replica : table.replicas) LoadReplicaDetails(fetcher, request, replica);
  if (request.sample_long_log && !table.log && !table.log_names && table.log_stat &&
      table.log_stat->num_children > Table::kMaxListedLogEntries) {
    SampleLongLog(fetcher, table);
  }
  if (request.log && !table.log)
    LoadParsed(fetcher, child("log"), table.log.emplace(), ParseLogEntry);
  if (request.log_names && !table.log_names) LoadLogNames(fetcher, table);
  if (request.mutations && !table.mutations) {
    fetcher.Read(child("mutations"), [&](const Node& node) { table.mutations_stat = node.stat; });
    LoadParsed(fetcher, child("mutations"), table.mutations.emplace(), ParseMutation);
  }
  if (request.quorums && !table.quorums)
    LoadQuorums(fetcher, child("quorum"), table.quorums.emplace());
  // After the parts, so that no part is newer than its counter.
  if (request.block_numbers && !table.block_numbers) {
    table.block_numbers.emplace();
    fetcher.ReadChildren(child("block_numbers"), [&](const std::string& name, const Node& node) {
      (*table.block_numbers)[name] = node.stat;
    });
  }
}

// The details that may be of any size, and so are not queued in the fetcher.
class StreamedDetails {
 public:
  explicit StreamedDetails(Fetcher& fetcher) : fetcher_(fetcher) {}

  void Want(const DetailRequest& request, Table& table) {
    if (request.hash_sizes) WantHashSizes(table);
    for (Replica& replica : table.replicas) {
      if (request.packed_parts && !replica.packed_parts) {
        lists_.push_back({ChildPath(replica.path, "parts"), replica.part_count()});
        names_.push_back(&replica.packed_parts.emplace());
      }
      if (std::ranges::count(request.queue_drops, replica.name) > 0)
        WantDrops(table, QueueDirectory(replica), replica.queue_drops);
    }
    if (request.log_drops) WantDrops(table, LogDirectory(table), table.log_drops);
  }

  // After the fetcher has run.
  absl::Status Load() {
    ZKCH_RETURN_IF_ERROR(ListEach(fetcher_, lists_, [this](size_t index, NameList& names) {
      if (names_[index] != nullptr) *names_[index] = std::move(names);
      return absl::OkStatus();
    }));
    return ForEachLogNode(fetcher_, logs_, [this](size_t index, const LogNode& node) {
      const auto& [format, drops] = drops_[index];
      if (std::optional<LoggedDrop> drop = DropOf(node.entry, format))
        drops->push_back(*std::move(drop));
      return absl::OkStatus();
    });
  }

 private:
  void WantHashSizes(const Table& table) {
    for (const char* name : {"blocks", "async_blocks", "deduplication_hashes"}) {
      if (!HasChild(table.children, name)) continue;
      const std::string path = ChildPath(table.path, name);
      fetcher_.Read(path, [this, path](const Node& node) {
        const int32_t children = node.stat.num_children;
        if (static_cast<uint64_t>(children) * kHashNameBytes < Cluster::kLargeNodeBytes) return;
        lists_.push_back({path, children});
        names_.push_back(nullptr);
      });
    }
  }

  void WantDrops(const Table& table, SizedDirectory directory,
                 std::optional<std::vector<LoggedDrop>>& drops) {
    if (drops) return;
    drops.emplace();
    // Without the table's metadata no range can be parsed.
    if (!table.metadata) return;
    logs_.push_back(std::move(directory));
    drops_.emplace_back(table.metadata->part_name_format(), &*drops);
  }

  Fetcher& fetcher_;
  std::vector<SizedDirectory> lists_;
  std::vector<NameList*> names_;  // For each of `lists_`; null if only its size is wanted.
  std::vector<SizedDirectory> logs_;
  std::vector<std::pair<PartNameFormat, std::vector<LoggedDrop>*>> drops_;  // For each of `logs_`.
};

absl::StatusOr<Subtree> SubtreeAt(const Cluster& cluster, const std::string& path) {
  if (cluster.FindReplica(path) != nullptr) return Subtree{&ReplicaLayout()};
  if (cluster.FindTable(path) != nullptr) return Subtree{&TableLayout(), /*with_replicas=*/false};
  if (cluster.FindDatabaseReplica(path) != nullptr) return Subtree{&DatabaseReplicaLayout()};
  if (cluster.FindDatabase(path) != nullptr) {
    return Subtree{&DatabaseLayout(), /*with_replicas=*/false};
  }
  if (cluster.FindTask(path) != nullptr) return Subtree{&TaskLayout()};
  if (cluster.FindS3Queue(path) != nullptr) return Subtree{&S3QueueLayout()};
  if (cluster.FindKafkaTree(path) != nullptr) return Subtree{&KafkaLayout()};
  if (cluster.FindKeeperMap(path) != nullptr) return Subtree{&KeeperMapLayout()};
  if (cluster.FindBackup(path) != nullptr) return Subtree{&BackupLayout()};
  if (cluster.FindKafkaTree(OwnerPath(path)) != nullptr) return Subtree{&KafkaReplicaLayout()};
  if (cluster.FindKeeperMap(ParentPath(OwnerPath(path))) != nullptr) {
    return Subtree{&KeeperMapEntryLayout()};
  }
  return BadInput("{} is not a table, database, replica or task of this scan", path);
}

}  // namespace

absl::Status LoadDetails(TreeReader& tree, const std::vector<DetailRequest>& requests,
                         Cluster& cluster, const Control& control) {
  return Interruptible(control, [&]() -> absl::Status {
    Fetcher fetcher(tree, cluster, control);
    StreamedDetails streamed(fetcher);
    Subtrees subtrees;
    const bool on_keeper = std::ranges::count(requests, true, &DetailRequest::block_numbers) > 0 &&
                           !ShowsExactCounters(tree);
    for (const DetailRequest& request : requests) {
      for (const std::string& path : request.inspect) {
        if (cluster.inspections.contains(path)) continue;
        ZKCH_ASSIGN_OR_RETURN(subtrees[path], SubtreeAt(cluster, path));
      }
      if (request.locks_outside_root && !cluster.lock_search_gaps) {
        ZKCH_RETURN_IF_ERROR(LoadLocksOutsideRoot(tree, cluster, control));
      }
      if (request.table.empty() && (request.locks_outside_root || !request.inspect.empty()))
        continue;
      const Table* found = cluster.FindTable(request.table);
      if (found == nullptr) return BadInput("{} is not a table of this scan", request.table);
      Table& table = cluster.tables[static_cast<size_t>(found - cluster.tables.data())];
      table.on_keeper |= on_keeper;
      LoadTableDetails(fetcher, request, table);
      streamed.Want(request, table);
    }
    ZKCH_ASSIGN_OR_RETURN(Inspections inspections, Inspect(fetcher, subtrees));
    cluster.inspections.merge(inspections);
    ZKCH_RETURN_IF_ERROR(fetcher.Run());
    ZKCH_RETURN_IF_ERROR(streamed.Load());
    return fetcher.Run();
  });
}

}  // namespace zkch
