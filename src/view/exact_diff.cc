// One pass over A keeps a hash of each node, and one over B compares them. Only when both have
// ended is it known which counters and versions matter, so the Stats that differ wait until then.
#include "zkch/view/exact_diff.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "base/status.h"
#include "base/text.h"
#include "keeper/acl_reader.h"
#include "keeper/offline/stored_tree.h"
#include "keeper/path_cover.h"
#include "keeper/patience.h"
#include "keeper/walked_source.h"
#include "view/exact_counters.h"
#include "view/node_prints.h"

namespace zkch {
namespace {

// For a stored counter, the cversion that ZooKeeper would show with it.
int32_t ComparableChildVersion(const NodeStat& stat) {
  if (!stat.has_stored_sequence()) return stat.cversion;
  return VisibleChildVersion(static_cast<int32_t>(stat.stored_sequence), stat.num_children);
}

struct ExactSide {
  ExactSide(TreeSource& source, std::string_view name)
      : source(source),
        name(name),
        survey(origin().root, origin().server == ServerKind::kKeeper),
        unknown(origin().excluded) {}

  const TreeOrigin& origin() const { return source.info().origin; }
  bool Covers(std::string_view path) const {
    return IsAtOrUnder(path, origin().root) && !unknown.Covers(path);
  }
  // Whether it is a Keeper's, and not from a snapshot, which has exact counters.
  bool keeper() const {
    return origin().server != ServerKind::kZooKeeper && survey.hides_counters();
  }

  TreeSource& source;
  std::string_view name;
  Survey survey;
  PathCover unknown;
  absl::flat_hash_set<size_t> ephemerals;
};

class ExactDiffer {
 public:
  ExactDiffer(TreeSource& a, TreeSource& b, const ExactDiffOptions& options, const Control& control)
      : a_(a, "A"),
        b_(b, "B"),
        options_(options),
        excluded_(options.exclude),
        control_(WithActivity(control, "comparing")) {}

  absl::StatusOr<ClusterDiff> Run() && {
    diff_ = {
        .before = a_.source.info().captured, .after = b_.source.info().captured, .exact = true};
    ZKCH_RETURN_IF_ERROR(Pass(a_, [&](const SourceNode& item) {
      const NodeStat& stat = item.node.stat;
      prints_.Add({PrintOf(item.path), PrintOf(item.node.data), AclPrint(item.acl), stat.version,
                   ComparableChildVersion(stat), stat.num_children});
      return absl::OkStatus();
    }));
    prints_.Seal();
    ZKCH_RETURN_IF_ERROR(Pass(b_, [&](const SourceNode& item) { return Compare(item); }));
    ZKCH_RETURN_IF_ERROR(SettleAcls());
    ZKCH_RETURN_IF_ERROR(NameMissingNodes());
    CompareStats();
    Finish();
    return std::move(diff_);
  }

 private:
  struct StatPair {
    std::string path;
    NodePrint a;
    NodePrint b;
  };
  static constexpr size_t kUnlisted = SIZE_MAX;

  // Surveys every node, and visits those that are compared.
  absl::Status Pass(ExactSide& side, const std::function<absl::Status(const SourceNode&)>& visit) {
    for (const std::string& path : side.origin().excluded) side.survey.AddGap(path, "excluded");
    const auto each = [&](const SourceNode& item) {
      if (item.unreadable) {
        side.survey.AddGap(item.path, "unreadable");
      } else {
        side.survey.Add(item.path, item.node);
      }
      if (item.node.stat.ephemeral()) side.ephemerals.insert(PrintOf(item.path));
      if (StaysOutOfCopy(item.path, item.node)) return absl::OkStatus();
      if (excluded_.Covers(item.path)) return absl::OkStatus();
      if (options_.includes && !options_.includes(item.path)) return absl::OkStatus();
      if (item.unreadable) {
        side.unknown.Add(item.path);
        diff_.gaps.push_back({item.path, fmt::format("in {}: it could not be read", side.name)});
      }
      return a_.Covers(item.path) && b_.Covers(item.path) ? visit(item) : absl::OkStatus();
    };
    ZKCH_RETURN_IF_ERROR(side.source.ForEach(options_.paths, each, control_));
    side.survey.Finish();
    return absl::OkStatus();
  }

  absl::Status Compare(const SourceNode& item) {
    const NodePrint* a = prints_.Claim(item.path);
    if (a == nullptr) {
      AddLoneNode("node-added", item, b_, a_);
      return absl::OkStatus();
    }
    ++diff_.nodes_compared;
    const NodeStat& stat = item.node.stat;
    const NodePrint b{a->path,      PrintOf(item.node.data),      AclPrint(item.acl),
                      stat.version, ComparableChildVersion(stat), stat.num_children};
    if (a->value != b.value) Add("value-changed", item.path, "the value differs");
    if (a->version != b.version || CountersMayDiffer(*a, b)) {
      stats_.push_back({item.path, *a, b});
    }
    if (item.path == "/") return absl::OkStatus();  // No copy creates it, so it has its own ACL.
    if (!a->acl.known() || !b.acl.known()) {
      ++acls_unknown_;
    } else if (a->acl.DiffersFrom(b.acl)) {
      odd_acls_.push_back({item.path, *a, b});
    } else if (a->acl.assumed() || b.acl.assumed()) {
      ++acls_assumed_;
    }
    return odd_acls_.size() < 4096 ? absl::OkStatus() : SettleAcls();
  }

  // The same Stat can stand for another counter on Keeper than on ZooKeeper.
  bool CountersMayDiffer(const NodePrint& a, const NodePrint& b) const {
    if (a.cversion != b.cversion || a.children != b.children) return true;
    return a.cversion != 0 && a_.keeper() != b_.keeper();
  }

  // An ACL that was only assumed is read before it counts as a difference.
  absl::Status SettleAcls() {
    ZKCH_RETURN_IF_ERROR(ReadAssumedAcls(a_, &StatPair::a));
    ZKCH_RETURN_IF_ERROR(ReadAssumedAcls(b_, &StatPair::b));
    for (const StatPair& pair : odd_acls_) {
      if (pair.a.acl.DiffersFrom(pair.b.acl)) Add("acl-changed", pair.path, "the ACL differs");
    }
    odd_acls_.clear();
    return absl::OkStatus();
  }

  absl::Status ReadAssumedAcls(ExactSide& side, NodePrint StatPair::*print) {
    Names paths;
    for (const StatPair& pair : odd_acls_) {
      if ((pair.*print).acl.assumed()) paths.push_back(pair.path);
    }
    if (paths.empty() || side.source.tree() == nullptr) return absl::OkStatus();
    std::vector<absl::StatusOr<Acl>> answers = side.source.tree()->ReadAcl(paths);
    auto answer = answers.begin();
    for (StatPair& pair : odd_acls_) {
      if (!(pair.*print).acl.assumed()) continue;
      if (absl::IsUnavailable(answer->status())) return answer->status();
      (pair.*print).acl = AclPrint(AclFromAnswer(std::move(*answer++)));
    }
    return absl::OkStatus();
  }

  absl::Status NameMissingNodes() {
    if (prints_.AllClaimed()) return absl::OkStatus();
    const auto each = [&](const SourceNode& item) {
      if (!item.unreadable && prints_.IsUnclaimed(item.path) && b_.Covers(item.path)) {
        AddLoneNode("node-removed", item, a_, b_);
        prints_.Claim(item.path);
      }
      return absl::OkStatus();
    };
    ZKCH_RETURN_IF_ERROR(a_.source.ForEach(options_.paths, each, control_));
    // Only a server can have lost nodes since the first pass.
    if (!prints_.AllClaimed() && diff_.gaps.empty()) {
      diff_.gaps.push_back({a_.origin().root, "in A: it changed while it was compared"});
    }
    return absl::OkStatus();
  }

  // A node below another lone one is only counted, with the top of its subtree.
  void AddLoneNode(std::string_view kind, const SourceNode& item, const ExactSide& side,
                   const ExactSide& other) {
    const auto parent = lone_tops_.find(PrintOf(ParentPath(item.path)));
    size_t top = kUnlisted;
    if (parent != lone_tops_.end()) {
      top = parent->second;
      if (top != kUnlisted) ++nodes_below_[top];
    } else if (other.ephemerals.contains(PrintOf(item.path))) {
      top = Add(kind, item.path,
                fmt::format("ephemeral in {}, but persistent in {}", other.name, side.name));
    } else {
      top = Add(kind, item.path, fmt::format("only in {}", side.name));
    }
    if (item.node.stat.num_children > 0) lone_tops_[PrintOf(item.path)] = top;
  }

  void CompareStats() {
    for (const auto& [path, a, b] : stats_) {
      if (!b_.Covers(path)) continue;
      if (a.version != b.version &&
          (a_.survey.KeepsVersion(path) || b_.survey.KeepsVersion(path))) {
        Add("version-changed", path,
            fmt::format("the version is {} in A, and {} in B", a.version, b.version));
      }
      if (!CountersMayDiffer(a, b)) continue;
      const auto side = [](const ExactSide& whose, const NodePrint& print) {
        return CounterSide{whose.survey,
                           whose.keeper(),
                           {.cversion = print.cversion, .num_children = print.children}};
      };
      if (auto how = CompareCounters(path, side(a_, a), side(b_, b), options_.restored)) {
        Add("counter-changed", path, *std::move(how));
      }
    }
  }

  // Returns its place in the list.
  size_t Add(std::string_view kind, const std::string& path, std::string summary) {
    if (++found_[kind] > options_.max_listed) {
      ++diff_.unlisted;
      return kUnlisted;
    }
    diff_.differences.push_back(
        {.kind = std::string(kind), .path = path, .summary = std::move(summary)});
    return diff_.differences.size() - 1;
  }

  void Finish() {
    for (const auto& [top, count] : nodes_below_) {
      diff_.differences[top].summary += fmt::format(", with {} below it", Count(count, "node"));
    }
    for (Difference& difference : diff_.differences) {
      const SourceTrees::value_type* tree = a_.survey.TreeOf(difference.path);
      if (tree == nullptr) tree = b_.survey.TreeOf(difference.path);
      difference.owner = tree == nullptr ? "/" : tree->first;
    }
    std::ranges::stable_sort(diff_.differences, {}, [](const Difference& difference) {
      return std::tie(difference.owner, difference.path);
    });
    std::ranges::stable_sort(diff_.gaps, {}, &Gap::path);
    ListWhatWasNotCompared();
  }

  void ListWhatWasNotCompared() {
    Names& notes = diff_.not_compared;
    notes.emplace_back(
        "ephemeral nodes, the server's own nodes, times, and versions that ClickHouse never reads");
    const auto note = [&](std::string text) {
      if (std::ranges::find(notes, text) == notes.end()) notes.push_back(std::move(text));
    };
    for (const ExactSide* side : {&a_, &b_}) {
      const TreeOrigin& origin = side->origin();
      if (origin.root != "/") note("what is outside " + origin.root);
      if (!origin.excluded.empty()) note("what was excluded: " + JoinSome(origin.excluded));
      if (!side->keeper()) continue;
      note(
          fmt::format("exact counters, which ClickHouse Keeper ({}) does not reveal; one that is "
                      "too low in B is reported",
                      side->name));
    }
    if (acls_unknown_ > 0) {
      note(fmt::format("the ACLs of {}, which one side does not give",
                       Count(acls_unknown_, "node")));
    }
    if (acls_assumed_ > 0) {
      note(fmt::format("the ACLs of {}, which were assumed from a sample; --acls all reads each",
                       Count(acls_assumed_, "node")));
    }
  }

  ExactSide a_;
  ExactSide b_;
  const ExactDiffOptions& options_;
  const PathCover excluded_;
  const Control control_;
  NodePrints prints_;
  std::deque<StatPair> stats_;
  std::vector<StatPair> odd_acls_;
  absl::flat_hash_map<size_t, size_t> lone_tops_;
  std::map<size_t, uint64_t> nodes_below_;
  std::map<std::string_view, size_t> found_;
  uint64_t acls_unknown_ = 0;
  uint64_t acls_assumed_ = 0;
  ClusterDiff diff_;
};

}  // namespace

absl::StatusOr<ClusterDiff> DiffExactly(TreeSource& a, TreeSource& b,
                                        const ExactDiffOptions& options, const Control& control) {
  return Interruptible(control, [&]() -> absl::StatusOr<ClusterDiff> {
    const std::string& root_a = a.info().origin.root;
    const std::string& root_b = b.info().origin.root;
    if (!IsAtOrUnder(root_a, root_b) && !IsAtOrUnder(root_b, root_a)) {
      return BadInput("there is nothing to compare: A holds {}, and B holds {}", root_a, root_b);
    }
    ZKCH_ASSIGN_OR_RETURN(ClusterDiff diff, ExactDiffer(a, b, options, control).Run());
    if (diff.nodes_compared == 0 && diff.differences.empty() && diff.unlisted == 0 &&
        diff.gaps.empty()) {
      return BadInput("there is nothing to compare: A and B share no node at or under {}",
                      options.paths.empty() ? std::max(root_a, root_b) : JoinSome(options.paths));
    }
    return diff;
  });
}

}  // namespace zkch
