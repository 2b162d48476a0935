// One pass finds what must be known before the first node is written: the ACLs and the highest
// zxid. A second writes the snapshot, and it is compared with the source before it gets its name.
#include "zkch/repair/data_directory.h"

#include <algorithm>
#include <filesystem>

#include "base/status.h"
#include "base/text.h"
#include "check/refusals.h"
#include "keeper/offline/new_directory.h"
#include "keeper/offline/snapshot_source.h"
#include "keeper/offline/snapshot_writer.h"
#include "keeper/patience.h"
#include "keeper/walked_source.h"
#include "repair/restore_plan.h"
#include "zkch/check/refusal_codes.h"
#include "zkch/keeper/path.h"
#include "zkch/view/exact_diff.h"

namespace zkch {
namespace {

// ZooKeeper's jute.maxbuffer, less room for the rest of a reply.
constexpr size_t kUsualValueLimit = 0xfffff - 1024;
constexpr size_t kMaxForbiddenNames = 100;

class DirectoryRestorer {
 public:
  DirectoryRestorer(PreparedRestore prepared, const std::string& directory, const Control& control)
      : source_(std::move(prepared.source)),
        selection_(std::move(prepared.selection)),
        control_(control),
        result_{std::move(prepared.plan), directory} {}

  absl::StatusOr<DataDirectoryRestore> Run(bool apply) && {
    ZKCH_RETURN_IF_ERROR(Measure());
    std::ranges::stable_sort(result_.plan.refusals, {}, &Refusal::path);
    if (!result_.plan.refusals.empty()) return std::move(result_);
    SayWhatComesNext();
    if (!apply) return std::move(result_);
    ZKCH_RETURN_IF_ERROR(CreateDataDirectory(result_.directory, result_.zxid, [&](File& file) {
      ZKCH_RETURN_IF_ERROR(Write(file));
      return Verify(file);
    }));
    result_.written = true;
    return std::move(result_);
  }

 private:
  // Visits what the snapshot will hold, from the root on.
  absl::Status ForEachTaken(std::string_view activity, const TreeSource::Visitor& visit) {
    // A dump of a subtree lacks the nodes above it.
    const std::string& root = source_->survey.root();
    for (size_t end = 0; root != "/" && end != std::string::npos; end = root.find('/', end + 1)) {
      SourceNode above{end == 0 ? "/" : root.substr(0, end)};
      above.node.stat = {.cversion = 1, .num_children = 1};
      ZKCH_RETURN_IF_ERROR(visit(above));
    }
    const auto taken = [&](SourceNode& item) {
      return selection_.Takes(item.path, item.node) ? visit(item) : absl::OkStatus();
    };
    return source_->nodes->ForEach({}, taken, WithActivity(control_, activity));
  }

  absl::Status Measure() {
    int64_t highest_zxid = 0;
    uint64_t without_acl = 0;
    uint64_t from_source = 0;
    size_t forbidden = 0;
    std::pair<size_t, std::string> largest;
    ZKCH_RETURN_IF_ERROR(ForEachTaken("measuring", [&](const SourceNode& item) {
      const NodeStat& stat = item.node.stat;
      highest_zxid = std::max({highest_zxid, stat.czxid, stat.mzxid, stat.pzxid});
      result_.bytes += SnapshotWriter::BytesOf(item.path, item.node);
      if (item.acl.known()) acls_.Add(item.acl.entries);
      if (item.path == "/") return absl::OkStatus();
      ++result_.nodes;
      if (IsAtOrUnder(item.path, source_->survey.root())) ++from_source;
      if (item.acl.state == NodeAcl::State::kNotRecorded) ++without_acl;
      if (item.node.data.size() > largest.first) largest = {item.node.data.size(), item.path};
      if (!ZooKeeperAllowsName(BaseName(item.path)) && forbidden++ < kMaxForbiddenNames) {
        RefuseName(item.path);
      }
      return absl::OkStatus();
    }));
    if (from_source == 0 && result_.plan.refusals.empty()) {
      return BadInput("the source holds nothing to restore");
    }
    ZKCH_ASSIGN_OR_RETURN(result_.zxid, ZxidOfNextEpoch(highest_zxid));
    for (const auto& [path, tree] : source_->survey.trees()) {
      if (tree.kind == SourceTree::Kind::kTable && selection_.Includes(path)) ++result_.tables;
    }
    if (without_acl > 0) {
      result_.plan.warnings.push_back(
          fmt::format("The source has no ACL for {}, so anyone may read and change them.",
                      Count(without_acl, "node")));
    }
    if (largest.first > kUsualValueLimit) {
      result_.plan.warnings.push_back(fmt::format(
          "The value of {} has {} bytes, which is over ZooKeeper's usual limit. Start each server "
          "with -Djute.maxbuffer={}.",
          largest.second, largest.first, 2 * largest.first));
    }
    return absl::OkStatus();
  }

  void RefuseName(const std::string& path) {
    const SourceTrees::value_type* tree = source_->survey.TreeOf(path);
    result_.plan.refusals.push_back(MakeRefusal(
        refusal::kUnwritableName, path,
        FormatMessage("ZooKeeper forbids a character in this name, so no client could reach the "
                      "node. Restore the rest with --exclude {}.",
                      ShellQuote(tree == nullptr ? path : tree->first))));
  }

  // The number that the node's next sequential child gets.
  int32_t CounterOf(const SourceNode& item) const {
    const auto& sequences = source_->survey.sequences();
    const NodeStat& stat = item.node.stat;
    // Nobody created /zookeeper, so the root's cversion can be -1.
    if (item.path == "/") return stat.cversion < 0 ? 0 : static_cast<int32_t>(stat.next_sequence());
    const auto found = sequences.find(item.path);
    const int64_t counter = found != sequences.end()
                                ? found->second
                                : std::max<int64_t>(stat.next_sequence(), stat.num_children);
    return static_cast<int32_t>(std::min<int64_t>(counter, INT32_MAX));
  }

  absl::Status Write(File& file) {
    SnapshotWriter writer(file, acls_);
    ZKCH_RETURN_IF_ERROR(ForEachTaken("writing", [&](SourceNode& item) {
      NodeStat& stat = item.node.stat;
      stat.cversion = CounterOf(item);
      // A dump does not say when the children last changed, and this is never too early.
      if (stat.pzxid == 0) stat.pzxid = stat.cversion == 0 ? stat.czxid : result_.zxid;
      return writer.Add(item.path, item.node, item.acl.known() ? item.acl.entries : Acl());
    }));
    return writer.Finish();
  }

  absl::Status Verify(const File& file) {
    ZKCH_ASSIGN_OR_RETURN(File copy, file.Duplicate());
    const Control checking = WithActivity(control_, "checking");
    ZKCH_ASSIGN_OR_RETURN(const std::unique_ptr<TreeSource> written,
                          OpenSnapshotSource(RereadableFile(std::move(copy)), checking));
    const ExactDiffOptions options{
        .includes = [&](std::string_view path) { return selection_.Includes(path); },
        .restored = true};
    ZKCH_ASSIGN_OR_RETURN(const ClusterDiff diff,
                          DiffExactly(*source_->nodes, *written, options, control_));
    if (diff.differences.empty()) return absl::OkStatus();
    const Difference& first = diff.differences.front();
    return Error(absl::StatusCode::kDataLoss,
                 "the snapshot (B) differs from the source (A), so it was not kept: {}: {}",
                 first.path, first.summary);
  }

  void SayWhatComesNext() {
    Plan& plan = result_.plan;
    if (const std::string& chroot = source_->nodes->info().chroot; !chroot.empty()) {
      plan.warnings.push_back(fmt::format(
          "The source was read under the chroot {}, and is written without it. Remove <root> from "
          "<zookeeper> in each ClickHouse server's configuration.",
          chroot));
    }
    result_.next = {
        fmt::format("Put {} into the dataDir of every member, beside its myid, and give it to "
                    "ZooKeeper's user. If a majority starts without it, the tree is empty.",
                    ShellQuote((std::filesystem::path(result_.directory) / "version-2").string())),
        "Make sure that no member has other snapshots or logs, in its dataLogDir either.",
        "Start ZooKeeper, check it with zkch diff SOURCE HOST:PORT --exact, and then start "
        "ClickHouse."};
  }

  std::shared_ptr<SurveyedSource> source_;
  RestoreSelection selection_;
  const Control& control_;
  AclTable acls_;
  DataDirectoryRestore result_;
};

}  // namespace

absl::StatusOr<DataDirectoryRestore> RestoreToDataDirectory(const Request& request,
                                                            const std::string& directory,
                                                            bool apply, const Control& control) {
  return Interruptible(control, [&]() -> absl::StatusOr<DataDirectoryRestore> {
    if (directory.empty()) return BadInput("no data directory is given");
    ZKCH_ASSIGN_OR_RETURN(const Names entries, EntriesInTheWay(directory));
    if (!entries.empty()) {
      const Refusal refused = MakeRefusal(
          refusal::kNotEmpty, directory,
          fmt::format("The directory is not empty: it holds {}. Give an empty or a new one.",
                      JoinSome(entries)));
      return DataDirectoryRestore{{.request = request, .refusals = {refused}}, directory};
    }
    ZKCH_ASSIGN_OR_RETURN(PreparedRestore prepared, PrepareRestore(request, control));
    return DirectoryRestorer(std::move(prepared), directory, control).Run(apply);
  });
}

}  // namespace zkch
