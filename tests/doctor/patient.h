// A tree in memory with a clock that tests move, and the doctor's view of it.
#pragma once

#include "client/examining.h"
#include "support/trees.h"
#include "zkch/check/doctor.h"
#include "zkch/keeper/path.h"
#include "zkch/model/sequence.h"
#include "zkch/report/findings.h"

namespace zkch::test {

inline Report ExamineByTable(TreeReader& tree, const CheckOptions& options = {}) {
  Cluster cluster = Must(Scan(tree));
  Must(LoadDdlDetails(tree, cluster));
  return Must(DiagnoseInGroups(tree, cluster, options, {.tables = 1}));
}

inline Report Examine(TreeReader& tree, const CheckOptions& options = {}) {
  Cluster cluster = Must(Scan(tree));
  Must(LoadDdlDetails(tree, cluster));
  Cluster undetailed = cluster;  // A second scan would have another time, and so other ages.
  for (auto needs = DetailsForDoctor(cluster, options); !needs.empty();
       needs = DetailsForDoctor(cluster, options)) {
    Must(LoadDetails(tree, needs, cluster));
  }
  Report report = Diagnose(cluster, options);
  // Every case also shows that no check needs details which the tools have dropped by then.
  EXPECT_EQ(
      RenderReport(Must(DiagnoseInGroups(tree, undetailed, options, {.tables = 1})), Format::kJson),
      RenderReport(report, Format::kJson));
  return report;
}

inline std::vector<Finding> OfKind(const Report& report, std::string_view kind) {
  std::vector<Finding> findings = report.findings;
  std::erase_if(findings, [&](const Finding& finding) { return finding.kind != kind; });
  return findings;
}

inline Finding TheOnly(const Report& report, std::string_view kind) {
  const std::vector<Finding> findings = OfKind(report, kind);
  if (findings.size() != 1) {
    throw std::runtime_error(std::to_string(findings.size()) + " findings of kind " +
                             std::string(kind));
  }
  return findings.front();
}

inline std::string TextOf(const Finding& finding) {
  std::string text = finding.summary;
  for (const auto* lines : {&finding.evidence, &finding.remedy}) {
    for (const std::string& line : *lines) text += "\n" + line;
  }
  return text;
}

inline std::string CauseOf(const Finding& finding) {
  return finding.cause ? finding.cause->kind : "";
}

class Patient : public ::testing::Test {
 protected:
  Patient() {
    tree_.SetNow(absl::FromUnixSeconds(1'700'000'000));
    tree_.SetOrigin({ServerKind::kZooKeeper});
  }

  void Wait(absl::Duration time) { tree_.SetNow(tree_.Now() + time); }
  std::vector<Finding> All(std::string_view kind) { return OfKind(Examine(tree_), kind); }
  Finding One(std::string_view kind) { return TheOnly(Examine(tree_), kind); }

  // `directory` is a log or a queue.
  std::string AddEntry(const std::string& directory, int number, LogEntryType type,
                       const std::string& part, const std::vector<std::string>& sources = {}) {
    std::string path =
        ChildPath(directory, SequenceName(std::string(BaseName(directory)) + "-", number));
    Put(tree_, path,
        ToString(LogEntry{.create_time = "2023-11-14 22:13:20",
                          .type = type,
                          .new_part = part,
                          .source_parts = sources}));
    return path;
  }

  MemoryTree tree_;
  const std::string table_ = "/t/orders";
  const std::string r1_ = "/t/orders/replicas/r1";
  const std::string r2_ = "/t/orders/replicas/r2";
};

}  // namespace zkch::test
