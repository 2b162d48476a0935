// Access control, and trees that resemble ClickHouse's other ones but are not understood. They are
// only noted, so that nothing in them is taken for a leftover.
#include "cluster/scanner.h"
#include "cluster/shapes.h"

namespace zkch {
namespace {

// KeeperMap and S3Queue, which can be huge and hold nothing to check.
bool LooksLikeDataStore(const Names& children, std::string_view metadata) {
  return (metadata.starts_with("KeeperMap") && HasChild(children, "data")) ||
         (metadata.starts_with('{') && LooksLikeS3Queue(children));
}

bool LooksLikeOtherResident(std::string_view value, const Names& children) {
  return HasChildren(children, {"topics", "topic_partition_locks"}) ||
         (HasChild(children, "metadata") &&
          (HasChild(children, "processed") || HasChild(children, "processing"))) ||
         LooksLikeAccessRoot(children) ||
         (value.starts_with("format version") && HasChild(children, "replicas"));
}

class ResidentShape : public Shape {
 public:
  using Shape::Shape;

  bool Matches(const VisitedNode& visited) const override {
    return LooksLikeDataStore(visited.children, visited.metadata_value()) ||
           LooksLikeOtherResident(visited.node.data, visited.children);
  }

  void Load(const VisitedNode& visited) override {
    paths_.push_back(visited.path);
    if (LooksLikeDataStore(visited.children, visited.metadata_value())) return;
    // Its children's names may also be those of tables.
    scanner().PassOn(*this, visited);
  }

  absl::Status Collect(Cluster& cluster) override {
    // The shapes before this one have added their own.
    Names& all = cluster.other_residents;
    std::ranges::move(paths_, std::back_inserter(all));
    std::ranges::sort(all);
    all.erase(std::ranges::unique(all).begin(), all.end());
    return absl::OkStatus();
  }

 private:
  Names paths_;
};

}  // namespace

std::unique_ptr<Shape> MakeResidentShape(Scanner& scanner) {
  return std::make_unique<ResidentShape>(scanner);
}

}  // namespace zkch
