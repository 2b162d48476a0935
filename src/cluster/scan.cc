#include "zkch/cluster/scan.h"

#include <array>

#include "base/status.h"
#include "base/text.h"
#include "cluster/narrowing.h"
#include "cluster/scanner.h"
#include "cluster/shapes.h"
#include "keeper/patience.h"
#include "zkch/keeper/path.h"

namespace zkch {
namespace {

// The first row that matches a node gets it. Locks are collected after tables.
constexpr std::array kShapes = {
    MakeDatabaseShape,         //
    MakeTableShape,            //
    MakeLocksShape,            //
    MakeS3QueueShape,          //
    MakeKafkaShape,            //
    MakeKeeperMapShape,        //
    MakeBackupShape,           //
    MakeRefreshableViewShape,  //
    MakeObjectsShape,          //
    MakeResidentShape,         //
    MakeStrayReplicaShape,     //
    MakeRegistrationShape,     //
    MakeQueueShape,            //
    MakeEmptyParentShape,      //
};

}  // namespace

Scanner::Scanner(TreeReader& tree, const ScanOptions& options, const Control& control)
    : cluster_{tree.Now(), options.root, options.exclude}, fetcher_(tree, cluster_, control) {
  for (const auto make : kShapes) shapes_.push_back(make(*this));
}

absl::StatusOr<Cluster> Scanner::Run() {
  Visit(cluster_.root);
  do {
    ZKCH_RETURN_IF_ERROR(fetcher_.Run());
    for (const auto& shape : shapes_) ZKCH_RETURN_IF_ERROR(shape->LoadDeferred());
  } while (!fetcher_.idle());
  for (const auto& shape : shapes_) ZKCH_RETURN_IF_ERROR(shape->Collect(cluster_));
  ZKCH_RETURN_IF_ERROR(fetcher_.Run());  // Sorts the gaps.
  return std::move(cluster_);
}

void Scanner::Visit(const std::string& path, bool again) {
  if (Excluded(path)) return;
  fetcher_.Read(path, [this, path, again](Node& node) {
    if (node.stat.num_children == 0) return Offer({path, std::move(node)}, 0);
    fetcher_.List(path, [this, path, again, node = std::move(node)](Names& children) {
      VisitedNode visited{path, node, std::move(children)};
      if (HasChild(visited.children, "metadata") && !Excluded(ChildPath(path, "metadata"))) {
        ReadMetadata(std::move(visited), again);
      } else {
        Offer(visited, 0);
      }
    });
  });
}

// If `metadata` is unreadable the node is left out: its shape is unknown. If it has just gone, the
// listing is stale.
void Scanner::ReadMetadata(VisitedNode visited, bool again) {
  const std::string path = visited.path;
  fetcher_.Read(
      ChildPath(path, "metadata"),
      [this, visited = std::move(visited)](Node& metadata) mutable {
        visited.metadata = std::move(metadata);
        Offer(visited, 0);
      },
      [this, path, again] {
        if (again) {
          fetcher_.AddChanged(path);
        } else {
          Visit(path, /*again=*/true);
        }
      });
}

void Scanner::Offer(const VisitedNode& visited, size_t first_row) {
  for (size_t row = first_row; row < shapes_.size(); ++row) {
    if (shapes_[row]->Matches(visited)) return shapes_[row]->Load(visited);
  }
  for (const std::string& name : visited.children) Visit(ChildPath(visited.path, name));
}

void Scanner::PassOn(const Shape& shape, const VisitedNode& visited) {
  const auto row = std::ranges::find(shapes_, &shape, &std::unique_ptr<Shape>::get);
  Offer(visited, static_cast<size_t>(row - shapes_.begin()) + 1);
}

void Scanner::VisitUnknownChildren(const VisitedNode& visited, bool (*known)(std::string_view),
                                   Names& foreign) {
  for (const std::string& name : visited.children) {
    if (known(name)) continue;
    const std::string child = ChildPath(visited.path, name);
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

void Scanner::VisitOtherChildren(const VisitedNode& visited, const Place& layout) {
  for (const std::string& name : visited.children) {
    if (layout.FindChild(name) == nullptr) Visit(ChildPath(visited.path, name));
  }
}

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
               "its chroot and --root. If Keeper has lost its data, give zkch doctor an "
               "--inventory or --clickhouse",
               options.root);
} catch (...) {
  return CaughtException();
}

}  // namespace zkch
