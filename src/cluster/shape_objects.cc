// Sessions, access entities, functions, named collections, workloads and series. They are only
// counted.
#include <map>

#include "cluster/scanner.h"
#include "cluster/shapes.h"
#include "zkch/keeper/path.h"

namespace zkch {
namespace {

class ObjectsShape : public Shape {
 public:
  using Shape::Shape;

  bool Matches(const VisitedNode& visited) const override {
    if (!visited.is_leaf()) return LooksLikeAccessRoot(visited.children);
    return KindOfObject(visited.path, visited.node.data).has_value();
  }

  void Load(const VisitedNode& visited) override {
    using Kind = ObjectDirectory::Kind;
    if (const std::optional<Kind> kind = KindOfObject(visited.path, visited.node.data);
        kind && visited.is_leaf()) {
      const size_t sessions = visited.path.rfind("/sessions/");
      ++counts_[{*kind == Kind::kSessions ? visited.path.substr(0, sessions) + "/sessions"
                                          : std::string(ParentPath(visited.path)),
                 *kind}];
    } else {
      fetcher().Read(ChildPath(visited.path, "uuid"), [this, path = visited.path](const Node& ids) {
        counts_[{path, Kind::kAccess}] = static_cast<uint64_t>(ids.stat.num_children);
      });
    }
    scanner().PassOn(*this, visited);
  }

  absl::Status Collect(Cluster& cluster) override {
    for (const auto& [directory, count] : counts_) {
      cluster.object_directories.push_back({directory.first, directory.second, count});
    }
    return absl::OkStatus();
  }

 private:
  std::map<std::pair<std::string, ObjectDirectory::Kind>, uint64_t> counts_;
};

}  // namespace

std::unique_ptr<Shape> MakeObjectsShape(Scanner& scanner) {
  return std::make_unique<ObjectsShape>(scanner);
}

}  // namespace zkch
