#include "zkch/cluster/usage.h"

#include <algorithm>
#include <deque>
#include <unordered_map>

#include "base/status.h"
#include "cluster/shapes.h"
#include "keeper/patience.h"
#include "zkch/keeper/path.h"
#include "zkch/keeper/walk.h"

namespace zkch {
namespace {

// Past this many, a directory is counted into the one above it.
constexpr size_t kMaxTallies = 300'000;
constexpr size_t kNamesThatShowAShape = 10'000;
constexpr std::string_view kTableNodes = "other table nodes";
constexpr std::string_view kOtherNodes = "other";

struct Tally {
  enum class Role : uint8_t { kPlain, kTable, kReplicas, kReplica, kBulk };

  UsageRow row;
  Tally* parent = nullptr;
  Tally* table = nullptr;
  std::string_view kind = kOtherNodes;
  Role role = Role::kPlain;  // What is below kBulk is not told apart.
  bool passes_through = false;
  // Those of its own leaves that are functions, series or the like.
  std::string_view object_kind;
  UsageRow objects;
};

// These two are empty if the node shows nothing.
std::string_view KindByValue(std::string_view value) {
  if (value.starts_with(kKeeperMapMark)) return "KeeperMap";
  return value.starts_with("format version: 1\nlast_completed_timeslot") ? "refreshable views" : "";
}

std::string_view KindByChildren(std::string_view path, const Names& children) {
  if (LooksLikeS3Queue(children)) return "S3Queue";
  if (LooksLikeKafkaTree(children)) return "Kafka offsets";
  if (LooksLikeBackup(path, children)) return "backups";
  return LooksLikeAccessRoot(children) ? ToString(ObjectDirectory::Kind::kAccess) : "";
}

std::string_view BulkKind(Tally::Role parent, std::string_view name) {
  if (parent == Tally::Role::kReplica)
    return name == "parts" ? "parts" : name == "queue" ? "queue" : "";
  if (parent != Tally::Role::kTable) return "";
  if (name == "blocks" || name == "async_blocks" || name == "deduplication_hashes") return "blocks";
  if (name == "block_numbers") return "block numbers";
  if (IsOldLockDirectory(name)) return "zero-copy locks";
  return name == "log" ? "log" : name == "mutations" ? "mutations" : "";
}

class UsageMeter {
 public:
  UsageMeter(TreeReader& tree, const std::string& root) {
    // A root inside a table is still counted by kind.
    Tally* above = nullptr;
    for (size_t end = 0; end != std::string::npos && root != "/"; end = root.find('/', end + 1)) {
      const std::string path = root.substr(0, std::max<size_t>(end, 1));
      const absl::StatusOr<Node> node = tree.ReadOne(path);
      const bool small = node.ok() && node->stat.num_children < 100;
      above = Track(path, above, small ? tree.ListOne(path).value_or(Names()) : Names());
      if (node.ok()) Name(*above, KindByValue(node->data));
    }
    first_own_ = tallies_.size();
    root_ = Track(root, above,
                  tree.ReadOne(root).value_or(Node()).stat.num_children < 100
                      ? tree.ListOne(root).value_or(Names())
                      : Names());
  }

  void Add(const WalkedNode& item) {
    const UsageRow own{"", 1, item.path.size() + item.node.data.size()};
    Tally* parent = Nearest(ParentPath(item.path));
    AddTo(parent->row, own);
    if (parent->kind == kOtherNodes) NoteOtherNode(item, own, *parent);
    if (item.node.stat.num_children > 0 && parent->role != Tally::Role::kBulk) {
      unlisted_[item.path] = own.bytes;
    }
  }

  void Listed(const std::string& path, const Names& children) {
    const auto own = unlisted_.extract(path);
    if (path == root_->row.name) return Classify(*root_, children);
    Tally* parent = Nearest(ParentPath(path));
    if (!own) return;
    if (tallies_.size() >= kMaxTallies && parent->table == nullptr && !IsTable(path, children))
      return;
    // The directory's own node moves from the tally above it into its own.
    Tally& tally = *Track(path, parent, children);
    AddTo(tally.row, {"", 1, own.mapped()});
    if (const auto kind = kinds_by_value_.extract(path)) Name(tally, kind.mapped());
    parent->row.nodes -= 1;
    parent->row.bytes -= own.mapped();
    last_ = nullptr;
  }

  Usage Finish(size_t top) {
    std::map<std::string_view, UsageRow> kinds;
    for (size_t i = first_own_; i < tallies_.size(); ++i) {
      Tally& tally = tallies_[i];
      // A value may have named the parent only after this was listed.
      if (tally.parent != nullptr) Name(tally, tally.parent->kind);
      AddTo(kinds[tally.object_kind], tally.objects);
      AddTo(kinds[tally.kind],
            {"", tally.row.nodes - tally.objects.nodes, tally.row.bytes - tally.objects.bytes});
    }
    for (size_t i = tallies_.size(); --i > first_own_;)
      AddTo(tallies_[i].parent->row, tallies_[i].row);
    Usage usage{root_->row};
    for (size_t i = tallies_.size(); i-- > first_own_;) {
      Tally& tally = tallies_[i];
      if (tally.role == Tally::Role::kTable) usage.tables.push_back(tally.row);
      if (&tally == root_) break;
      const UsageRow& whole = tally.parent->row;
      tally.parent->passes_through |=
          tally.row.nodes * 10 >= whole.nodes * 9 && tally.row.bytes * 10 >= whole.bytes * 9;
      if (!tally.passes_through) usage.subtrees.push_back(std::move(tally.row));
    }
    for (const auto& [kind, row] : kinds) {
      if (row.nodes > 0) usage.kinds.push_back({std::string(kind), row.nodes, row.bytes});
    }
    usage.table_count = usage.tables.size();
    KeepHeaviest(usage.subtrees, usage.total, top);
    KeepHeaviest(usage.tables, usage.total, top);
    KeepHeaviest(usage.kinds, usage.total, SIZE_MAX);
    return usage;
  }

 private:
  static void AddTo(UsageRow& sum, const UsageRow& row) {
    sum.nodes += row.nodes;
    sum.bytes += row.bytes;
  }

  static void Name(Tally& tally, std::string_view kind) {
    if (tally.kind == kOtherNodes && !kind.empty()) tally.kind = kind;
  }

  void NoteOtherNode(const WalkedNode& item, const UsageRow& own, Tally& parent) {
    if (const std::string_view kind = KindByValue(item.node.data); !kind.empty()) {
      if (item.path == root_->row.name ||
          (kind == "KeeperMap" && ParentPath(item.path) == parent.row.name)) {
        Name(parent, kind);
      } else if (item.node.stat.num_children > 0) {
        kinds_by_value_[item.path] = kind;
      }
    } else if (const auto object = KindOfObject(item.path, item.node.data);
               object && item.node.stat.num_children == 0) {
      if (parent.object_kind.empty()) parent.object_kind = ToString(*object);
      if (parent.object_kind == ToString(*object)) AddTo(parent.objects, own);
    }
  }

  static void KeepHeaviest(std::vector<UsageRow>& rows, const UsageRow& total, size_t top) {
    std::ranges::sort(rows, {}, [&](const UsageRow& row) {
      const double share =
          std::max(static_cast<double>(row.nodes) / static_cast<double>(total.nodes + 1),
                   static_cast<double>(row.bytes) / static_cast<double>(total.bytes + 1));
      return std::pair(-share, std::string_view(row.name));
    });
    rows.resize(std::min(rows.size(), top));
  }

  // By names alone: its `metadata` has not been read when its children are.
  static bool IsTable(std::string_view path, const Names& children) {
    const bool typical = HasChild(children, "metadata") && HasChild(children, "columns");
    return typical ? LooksLikeTable(path, children, "metadata format version")
                   : SuggestedLayout("", children) == &TableLayout();
  }

  static void Classify(Tally& tally, const Names& children) {
    if (tally.role != Tally::Role::kPlain) return;
    if (IsTable(tally.row.name, children)) {
      tally.role = Tally::Role::kTable;
      tally.table = &tally;
      tally.kind = kTableNodes;
      return;
    }
    if (SuggestedLayout("", children) == &DatabaseLayout()) {
      tally.kind = "databases";
    } else if (LooksLikeLockRoot(tally.row.name, children)) {
      tally.kind = "zero-copy locks";
    } else if (!children.empty() && std::ranges::all_of(children, IsTaskName)) {
      tally.kind = "DDL queue";
    } else {
      // Tables may lie below these, so they are still told apart.
      return Name(tally, KindByChildren(tally.row.name, children));
    }
    tally.role = Tally::Role::kBulk;
  }

  Tally* Track(const std::string& path, Tally* parent, const Names& children) {
    using enum Tally::Role;
    Tally& tally = tallies_.emplace_back(Tally{{path}, parent});
    index_[tally.row.name] = &tally;
    if (parent != nullptr) {
      const std::string_view bulk = BulkKind(parent->role, BaseName(path));
      tally.table = parent->table;
      tally.kind = bulk.empty() ? parent->kind : bulk;
      if (!bulk.empty() || parent->role == kBulk) tally.role = kBulk;
      if (parent->role == kTable && BaseName(path) == "replicas") tally.role = kReplicas;
      if (parent->role == kReplicas) tally.role = kReplica;
    }
    Classify(tally, children);
    return &tally;
  }

  Tally* Nearest(std::string_view directory) {
    if (last_ != nullptr && directory == last_directory_) return last_;
    last_directory_ = directory;
    for (; directory.size() > root_->row.name.size(); directory = ParentPath(directory)) {
      const auto found = index_.find(directory);
      if (found != index_.end()) return last_ = found->second;
    }
    return last_ = root_;
  }

  std::deque<Tally> tallies_;  // Parents first.
  std::unordered_map<std::string_view, Tally*> index_;
  std::unordered_map<std::string, uint64_t> unlisted_;  // With the bytes of their own nodes.
  std::unordered_map<std::string, std::string_view> kinds_by_value_;  // Of some of those.
  size_t first_own_ = 0;
  Tally* root_ = nullptr;
  std::string last_directory_;
  Tally* last_ = nullptr;
};

}  // namespace

absl::StatusOr<Usage> MeasureUsage(TreeReader& tree, const ScanOptions& options, size_t top,
                                   const Control& control) {
  return Interruptible(control, [&]() -> absl::StatusOr<Usage> {
    ZKCH_RETURN_IF_ERROR(tree.ReadOne(options.root).status());
    UsageMeter meter(tree, options.root);
    std::vector<Gap> gaps;
    WalkOptions walk{options.exclude};
    walk.on_unreadable = [&](const std::string& path, const absl::Status& error) {
      gaps.push_back({path, Message(error)});
    };
    walk.max_listed = kNamesThatShowAShape;
    walk.on_listed = [&](const std::string& path, const Names& children) {
      meter.Listed(path, children);
    };
    uint64_t nodes = 0;
    const auto visit = [&](const std::vector<WalkedNode>& batch) {
      for (const WalkedNode& item : batch) meter.Add(item);
      return control.Checkpoint("measuring", nodes += batch.size());
    };
    ZKCH_RETURN_IF_ERROR(Walk(tree, options.root, visit, walk));
    Usage usage = meter.Finish(top);
    usage.gaps = std::move(gaps);
    return usage;
  });
}

}  // namespace zkch
