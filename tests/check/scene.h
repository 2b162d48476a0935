// A tree made by hand, and what zkch-orphans would say about it.
#pragma once

#include "support/trees.h"
#include "zkch/check/orphans.h"

namespace zkch::test {

inline constexpr const char* kSceneUuid = "98424df1-e04e-4db0-8590-5fc65902172d";

class Scene : public ::testing::Test {
 protected:
  Scene() { tree_.SetNow(absl::FromUnixSeconds(1'700'000'000)); }

  void Pass(absl::Duration time) { tree_.SetNow(tree_.Now() + time); }
  void Deny(const std::string& path) { tree_.SetUnreadable(path, absl::PermissionDeniedError("")); }
  void Gone(const std::string& host) { check_.evidence.gone_hosts = {Must(ParseServerName(host))}; }

  // r1 on ch-1 is active; r2 on ch-2 is not.
  void AddPair(const std::string& path = "/t") {
    AddTable(tree_, path, {{"r1", "ch-1", true}, {"r2", "ch-2"}});
  }

  // Likewise, named s|r1 and s|r2.
  void AddDatabase() {
    Put(tree_, "/db", "DatabaseReplicated");
    Put(tree_, "/db/replicas/s|r1", HostNode("ch-1") + ":" + kSceneUuid);
    Put(tree_, "/db/replicas/s|r2", HostNode("ch-2") + ":" + kSceneUuid);
    PutEphemeral(tree_, "/db/replicas/s|r1/active");
  }

  // Of the table /t. Returns its path.
  std::string AddLock(const std::string& replica) {
    Put(tree_, "/t/table_shared_id", kSceneUuid);
    std::string path = std::string("/zero_copy_s3/") + kSceneUuid + "/all_0_0_0/blob/" + replica;
    Put(tree_, path);
    return path;
  }

  Cluster Scanned() { return Must(Scan(tree_, scan_)); }

  Report Check() {
    Cluster cluster = Scanned();
    for (auto needs = DetailsForOrphans(cluster, check_); !needs.empty();
         needs = DetailsForOrphans(cluster, check_)) {
      Must(LoadDetails(tree_, needs, cluster));
    }
    return FindOrphans(cluster, check_);
  }

  // "verdict kind path" for each finding, or "refused path" for each contradiction.
  Names Found() {
    const Report report = Check();
    Names lines;
    for (const Refusal& refusal : report.contradictions) lines.push_back("refused " + refusal.path);
    for (const Finding& finding : report.findings) {
      lines.push_back(std::string(ToString(finding.verdict.value_or(Verdict::kOwned))) + " " +
                      finding.kind + " " + finding.path);
    }
    return lines;
  }

  MemoryTree tree_;
  ScanOptions scan_;
  CheckOptions check_;
};

template <typename T>
Names PathsOf(const std::vector<T>& items) {
  Names paths;
  paths.reserve(items.size());
  for (const T& item : items) paths.push_back(item.path);
  return paths;
}

}  // namespace zkch::test
