// The tree of S3Queue and AzureQueue tables. Its processed files are only counted.
#include "base/text.h"
#include "cluster/scanner.h"
#include "cluster/shapes.h"
#include "zkch/keeper/path.h"
#include "zkch/model/replica_address.h"

namespace zkch {
namespace {

class S3QueueShape : public Shape {
 public:
  using Shape::Shape;

  bool Matches(const VisitedNode& visited) const override {
    return visited.metadata_value().starts_with('{') &&
           ParseS3QueueMetadata(visited.metadata_value()).ok();
  }

  void Load(const VisitedNode& visited) override {
    S3Queue& queue = queues_.emplace_back();
    queue.path = visited.path;
    queue.stat = visited.node.stat;
    queue.metadata = *ParseS3QueueMetadata(visited.metadata_value());
    scanner().VisitOtherChildren(visited, S3QueueLayout());
    LoadRegistry(queue);
    LoadProcessed(queue, ChildPath(queue.path, "processed"));
    LoadFailed(queue);
    for (const char* name : {"processing", "persistent_processing"}) {
      const std::string directory = ChildPath(queue.path, name);
      fetcher().List(directory, [this, &queue, directory](const Names& hashes) {
        for (const std::string& hash : hashes) {
          if (ParseInt<uint64_t>(hash)) LoadLock(queue, ChildPath(directory, hash), false);
        }
      });
    }
    fetcher().List(ChildPath(queue.path, "buckets"), [this, &queue](const Names& buckets) {
      for (const std::string& bucket : buckets) {
        LoadProcessed(queue, ChildPath(queue.path, "buckets/" + bucket + "/processed"));
        LoadLock(queue, ChildPath(queue.path, "buckets/" + bucket + "/lock"), true);
      }
    });
  }

  absl::Status Collect(Cluster& cluster) override {
    cluster.s3queues = SortedByPath(queues_);
    for (S3Queue& queue : cluster.s3queues) {
      std::ranges::sort(queue.locks, {}, &S3QueueLock::path);
      cluster.other_residents.push_back(queue.path);
    }
    return absl::OkStatus();
  }

 private:
  static constexpr int32_t kMaxFailedListed = 20'000;
  static constexpr size_t kFailedRead = 3;

  static TreeUser UserOf(const std::string& registry, const NodeStat& stat, S3QueueEntry entry) {
    return {registry,
            std::move(entry.text),
            stat,
            std::move(entry.host),
            ServerUuidOf(entry.table).value_or(""),
            std::move(entry.server_uuid)};
  }

  void LoadRegistry(S3Queue& queue) {
    const std::string path = ChildPath(queue.path, "registry");
    fetcher().Read(path, [this, &queue, path](const Node& registry) {
      queue.users_stat = registry.stat;
      if (auto entries = fetcher().Parsed(path, ParseS3QueueRegistry(registry.data))) {
        for (S3QueueEntry& entry : *entries) {
          queue.users.push_back(UserOf(path, registry.stat, std::move(entry)));
        }
      }
      if (registry.stat.num_children == 0) return;
      fetcher().ReadChildren(path, [this, &queue, path](const std::string& name, const Node& node) {
        if (node.stat.ephemeral()) AddReader(queue, ChildPath(path, name), node);
      });
    });
  }

  void AddReader(S3Queue& queue, const std::string& path, const Node& node) {
    const auto user = std::ranges::find(queue.users, node.data, &TreeUser::name);
    if (user == queue.users.end()) {
      // The registry changed after it was read, or lost this reader's entry.
      return fetcher().AddGap(path, "it shows a reader that the registry does not list");
    }
    user->sign_of_life = path;
    user->life_stat = node.stat;
  }

  void LoadProcessed(S3Queue& queue, const std::string& path) {
    fetcher().Read(path, [&queue](const Node& node) {
      queue.processed_files += static_cast<uint64_t>(node.stat.num_children);
      if (const auto last = ParseS3QueueFile(node.data); last.ok()) {
        queue.last_files.push_back(last->file);
      }
    });
  }

  void LoadLock(S3Queue& queue, const std::string& path, bool of_bucket) {
    fetcher().Read(path, [&queue, path, of_bucket](const Node& node) {
      queue.locks.push_back(
          {path, node.stat, ParseS3QueueFile(node.data).value_or(S3QueueFile()).host, of_bucket});
    });
  }

  void LoadFailed(S3Queue& queue) {
    const std::string path = ChildPath(queue.path, "failed");
    fetcher().Read(path, [this, &queue, path](const Node& failed) {
      queue.failed_files = static_cast<uint64_t>(failed.stat.num_children);
      if (queue.failed_files == 0 || failed.stat.num_children > kMaxFailedListed) return;
      fetcher().List(path, [this, &queue, path](Names& hashes) {
        std::erase_if(hashes, [](const std::string& hash) { return hash.ends_with(".retriable"); });
        queue.failed_files = hashes.size();
        hashes.resize(std::min(hashes.size(), kFailedRead));
        for (const std::string& hash : hashes) {
          fetcher().Read(ChildPath(path, hash), [&queue, path, hash](const Node& node) {
            queue.some_failed.push_back({ChildPath(path, hash), node.stat,
                                         ParseS3QueueFile(node.data).value_or(S3QueueFile())});
          });
        }
      });
    });
  }

  std::deque<S3Queue> queues_;
};

}  // namespace

std::unique_ptr<Shape> MakeS3QueueShape(Scanner& scanner) {
  return std::make_unique<S3QueueShape>(scanner);
}

}  // namespace zkch
