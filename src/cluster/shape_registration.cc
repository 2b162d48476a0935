// The node that a server keeps for its name beside the DDL queue, in task_queue/replicas.
#include "cluster/scanner.h"
#include "cluster/shapes.h"
#include "zkch/keeper/path.h"
#include "zkch/model/host_id.h"

namespace zkch {
namespace {

class RegistrationShape : public Shape {
 public:
  using Shape::Shape;

  bool Matches(const VisitedNode& visited) const override {
    const bool placed = visited.is_leaf() ? BaseName(ParentPath(visited.path)) == "replicas"
                                          : HasChild(visited.children, "active");
    return placed && ParseHostId(BaseName(visited.path)).ok();
  }

  void Load(const VisitedNode& visited) override {
    HostRegistration& host = hosts_.emplace_back(
        HostRegistration{visited.path, std::string(BaseName(visited.path)), visited.node.stat});
    if (visited.is_leaf()) return;
    fetcher().Read(host.path + "/active", [&host](const Node& active) {
      host.active = true;
      host.server_uuid = ServerUuidOf(active.data).value_or("");
    });
    // A folder of tables may have such a name too.
    scanner().PassOn(*this, visited);
  }

  absl::Status Collect(Cluster& cluster) override {
    cluster.registrations = SortedByPath(hosts_);
    return absl::OkStatus();
  }

 private:
  std::deque<HostRegistration> hosts_;
};

}  // namespace

std::unique_ptr<Shape> MakeRegistrationShape(Scanner& scanner) {
  return std::make_unique<RegistrationShape>(scanner);
}

}  // namespace zkch
