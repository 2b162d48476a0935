// Thousands of alike tasks or replicas give a short answer, which still counts them all.
#include <fmt/format.h>

#include <algorithm>

#include "doctor/patient.h"
#include "tools/running.h"
#include "zkch/model/sequence.h"
#include "zkch/report/findings.h"

namespace zkch::test {
namespace {

class LongQueue : public Patient {
 protected:
  LongQueue() {
    AddTable(tree_, table_, {{"r1", "ch1", true}, {"r2", "ch2"}});
    for (int i = 0; i < 1030; ++i) AddTask(tree_, i, "DROP TABLE db.x", {"ch1", "ch2"}, {"ch1"});
    other_ = AddTask(tree_, 1030, "DROP TABLE db.y", {"ch1", "ch3"}, {"ch1"});
    Wait(absl::Hours(24 * 7));
  }

  std::string other_;
};

TEST_F(LongQueue, TheDoctorListsAThousandAlikeAndCountsTheRest) {
  const Report report = Examine(tree_, {.max_alike_tasks = 1000});
  for (const char* kind : {"abandoned-task", "ddl-expiring"}) {
    const std::vector<Finding> found = OfKind(report, kind);
    ASSERT_EQ(found.size(), 1001) << kind;
    EXPECT_EQ(found.front().unlisted, 30);
    EXPECT_THAT(found.front().evidence, Contains(HasSubstr("1030 tasks")));
    EXPECT_EQ(found.back().path, other_);
  }
  EXPECT_THAT(OfKind(report, "ddl-running"), IsEmpty());
  EXPECT_THAT(RenderReport(report, Format::kText),
              HasSubstr(fmt::format("\n{} findings", report.findings.size() + 60)));
  EXPECT_THAT(RenderReport(report, Format::kJson), HasSubstr("\"unlisted\": 30"));
}

TEST_F(LongQueue, OnlyTheTextLeavesTasksOut) {
  EXPECT_THAT(OfKind(Examine(tree_), "abandoned-task"), SizeIs(1031));
  const SavedTree saved(tree_);
  EXPECT_THAT(Tool("zkch", Names{"doctor"} + saved.flags()).out, HasSubstr("Only the first 1000"));
  EXPECT_THAT(Tool("zkch", Names{"doctor", "--format", "json"} + saved.flags()).out,
              AllOf(HasSubstr("query-0000001029"), Not(HasSubstr("unlisted"))));
}

TEST_F(LongQueue, ATaskThatIsAskedAboutIsListed) {
  const std::string late = SequenceName("/clickhouse/task_queue/ddl/query-", 1020);
  EXPECT_THAT(OfKind(Examine(tree_, {.paths = {late}, .max_alike_tasks = 1000}), "abandoned-task"),
              Contains(::testing::Field(&Finding::path, late)));
}

TEST(LongPlan, IsFoldedAndSumsUpWhatItCosts) {
  MemoryTree tree;
  for (int i = 0; i < 100; ++i) {
    Names parts{"1_0_0_0"};
    if (i == 77) parts.emplace_back("1_1_1_0");
    AddTable(tree, fmt::format("/t/{}", i), {{"r1", "ch-1", true}, {"r2", "ch-2", false, parts}});
    AddTask(tree, i, "DROP TABLE db.x", {"ch-1", "ch-2"}, {"ch-1"});
  }
  const SavedTree saved(tree);
  const Names drop = Names{"drop-host", "ch-2", "--accept", "data-loss=/t"} + saved.flags();
  const RunResult text = Tool("zkch", drop);
  EXPECT_LT(std::ranges::count(text.out, '\n'), 100) << text;
  EXPECT_THAT(text, AllOf(Exits(0, "drop-replica /t/77/replicas/r2"),
                          Exits(0, "95 of them would lose data: 95 parts in all."),
                          Exits(0, "95 of them would never run on: ch-2:9000.")));
  const RunResult whole = Tool("zkch", drop + Names{"--format", "json"});
  EXPECT_EQ(json::parse(whole.out).at("actions").as_array().size(), 200);
  EXPECT_THAT(Tool("zkch", drop + Names{"--verbose"}).out,
              AllOf(HasSubstr("query-0000000099"), Not(HasSubstr("of them"))));
}

}  // namespace
}  // namespace zkch::test
