// Descends through a tree, and offers each node to the known shapes in turn. Each shape is a
// module, shape_*.cc, and a row of kShapes in scan.cc.
#pragma once

#include <algorithm>
#include <memory>

#include "cluster/fetcher.h"
#include "zkch/cluster/scan.h"

namespace zkch {

class Scanner;
struct Place;

// What the scanner reads of a node before any shape looks at it.
struct VisitedNode {
  std::string path;
  Node node;
  Names children;                // Sorted.
  std::optional<Node> metadata;  // The child of that name.

  bool is_leaf() const { return node.stat.num_children == 0; }
  std::string_view metadata_value() const { return metadata ? metadata->data : std::string_view(); }
};

// One kind of tree that ClickHouse keeps in Keeper. An object serves one scan, and holds what it
// has found.
class Shape {
 public:
  explicit Shape(Scanner& scanner) : scanner_(scanner) {}
  virtual ~Shape() = default;

  virtual bool Matches(const VisitedNode& visited) const = 0;

  // Asks the fetcher for the rest of a tree that matched. The scanner goes no deeper by itself.
  virtual void Load(const VisitedNode& visited) = 0;

  // Called whenever the fetcher has run dry, for work that is best done on many trees at once.
  virtual absl::Status LoadDeferred() { return absl::OkStatus(); }

  // Moves what was found into the cluster, which already has the finds of the earlier rows.
  virtual absl::Status Collect(Cluster& cluster) = 0;

 protected:
  Scanner& scanner() const { return scanner_; }
  Fetcher& fetcher() const;

 private:
  Scanner& scanner_;
};

std::unique_ptr<Shape> MakeDatabaseShape(Scanner& scanner);
std::unique_ptr<Shape> MakeTableShape(Scanner& scanner);
std::unique_ptr<Shape> MakeLocksShape(Scanner& scanner);
std::unique_ptr<Shape> MakeS3QueueShape(Scanner& scanner);
std::unique_ptr<Shape> MakeKafkaShape(Scanner& scanner);
std::unique_ptr<Shape> MakeKeeperMapShape(Scanner& scanner);
std::unique_ptr<Shape> MakeBackupShape(Scanner& scanner);
std::unique_ptr<Shape> MakeRefreshableViewShape(Scanner& scanner);
std::unique_ptr<Shape> MakeObjectsShape(Scanner& scanner);
std::unique_ptr<Shape> MakeResidentShape(Scanner& scanner);
std::unique_ptr<Shape> MakeStrayReplicaShape(Scanner& scanner);
std::unique_ptr<Shape> MakeRegistrationShape(Scanner& scanner);
std::unique_ptr<Shape> MakeQueueShape(Scanner& scanner);
std::unique_ptr<Shape> MakeEmptyParentShape(Scanner& scanner);

class Scanner {
 public:
  Scanner(TreeReader& tree, const ScanOptions& options, const Control& control);

  absl::StatusOr<Cluster> Run();

  // For shapes.
  Fetcher& fetcher() { return fetcher_; }
  bool Excluded(const std::string& path) const { return !cluster_.Scanned(path); }
  void Visit(const std::string& path) { Visit(path, /*again=*/false); }
  // Offers the node to the rows after `shape`. If none matches, its children are visited.
  void PassOn(const Shape& shape, const VisitedNode& visited);
  // ClickHouse lets a table be created below another one. Those children that are not `known` and
  // have children of their own are visited, and added to `foreign`.
  void VisitUnknownChildren(const VisitedNode& visited, bool (*known)(std::string_view),
                            Names& foreign);
  // Visits the children that have no place in `layout`.
  void VisitOtherChildren(const VisitedNode& visited, const Place& layout);

 private:
  void Visit(const std::string& path, bool again);
  void ReadMetadata(VisitedNode visited, bool again);
  void Offer(const VisitedNode& visited, size_t first_row);

  Cluster cluster_;
  Fetcher fetcher_;
  std::vector<std::unique_ptr<Shape>> shapes_;
};

inline Fetcher& Shape::fetcher() const { return scanner_.fetcher(); }

// Shapes keep their finds in a deque, because callbacks hold references while more are added.
template <typename T>
std::vector<T> SortedByPath(std::deque<T>& items) {
  std::vector<T> sorted(std::make_move_iterator(items.begin()),
                        std::make_move_iterator(items.end()));
  std::ranges::sort(sorted, {}, &T::path);
  return sorted;
}

// An item whose node vanished while it was loaded is left with an empty name.
template <typename T>
void DropVanished(std::vector<T>& items) {
  std::erase_if(items, [](const T& item) { return item.name.empty(); });
}

}  // namespace zkch
