// Plans and journals that zkch 0.1.0 wrote keep their meaning. tests/data/README.md describes the
// samples. They are never written again: if a test here fails, the code has broken a promise.
#include <boost/json.hpp>
#include <filesystem>

#include "support/trees.h"
#include "zkch/keeper/dump.h"
#include "zkch/keeper/path.h"
#include "zkch/repair/executor.h"

namespace zkch::test {
namespace {

struct FormatSample {
  std::string name;
  Names action_types;
  size_t actions_left;  // In the interrupted run.
  // What differs from the tree before the run, once it is undone.
  Names marked_lost;
  std::string never_restored;
};

void PrintTo(const FormatSample& sample, std::ostream* out) { *out << sample.name; }

const std::string kSampleTable = "/clickhouse/tables/01/orders";
const std::string kSampleDatabase = "/clickhouse/databases/shop";

std::vector<FormatSample> UndoableSamples() {
  return {
      {"replica", {"drop-replica"}, 1, {kSampleTable + "/replicas/r2"}},
      {"table", {"drop-replica", "drop-table"}, 1},
      {"database-replica", {"drop-database-replica"}, 1},
      {"database", {"drop-database-replica", "drop-database"}, 1},
      {"locks", {"remove-locks"}, 1},
      {"empty-node", {"remove-empty-node", "remove-empty-node"}, 1},
      {"host",
       {"drop-database-replica", "drop-replica", "drop-replica", "remove-locks", "remove-task"},
       4,
       {kSampleTable + "/replicas/r2", "/clickhouse/tables/02/orders/replicas/r2"},
       "/clickhouse/task_queue/ddl/query-0000000001"},
  };
}

std::vector<FormatSample> IrreversibleSamples() {
  return {{"queue-entries", {"remove-queue-entries"}, 1},
          {"tombstone", {"remove-tombstone"}, 1},
          {"task", {"remove-task"}, 1},
          {"mark", {"mark-finished", "mark-finished"}, 1}};
}

// Later versions may add fields, so only those of `old` are compared. Its checksum covers no more.
void ExpectFieldsKept(const boost::json::value& old, const boost::json::value& now) {
  if (old.is_object()) {
    for (const auto& field : old.get_object()) {
      SCOPED_TRACE(field.key());
      if (field.key() != "checksum") ExpectFieldsKept(field.value(), now.at(field.key()));
    }
  } else if (old.is_array()) {
    ASSERT_EQ(now.as_array().size(), old.get_array().size());
    for (size_t i = 0; i < old.get_array().size(); ++i) ExpectFieldsKept(old.at(i), now.at(i));
  } else {
    EXPECT_EQ(now, old);
  }
}

// Leaves out the log entries after the samples' last: an empty one announces a change of replicas.
Contents WithoutAnnouncements(TreeReader& tree) {
  Contents contents = ContentsOf(tree);
  const std::string log = kSampleDatabase + "/log";
  if (!contents.contains(log)) return contents;
  for (const std::string& name : Must(tree.ListOne(log))) {
    const std::string entry = ChildPath(log, name);
    if (name <= "query-0000000002") continue;
    EXPECT_THAT(contents[entry], HasSubstr("\nquery: \n"));
    std::erase_if(contents, [&](const auto& node) { return IsAtOrUnder(node.first, entry); });
  }
  return contents;
}

class SampleTest : public ::testing::TestWithParam<FormatSample> {
 protected:
  static std::string SampleFile(const std::string& name) {
    return DataPath("formats/v1/" + GetParam().name + "/" + name);
  }

  static std::unique_ptr<MemoryTree> TreeWhen(const std::string& state) {
    return Must(LoadDump(SampleFile(state + ".jsonl.gz")));
  }

  // A copy, since runs append to it.
  std::string JournalWhen(const std::string& state) {
    std::filesystem::copy(SampleFile(state + ".journal"), directory_ / state);
    return directory_ / state;
  }

  static void ExpectFinished(TreeReader& tree) {
    EXPECT_EQ(WithoutAnnouncements(tree), ContentsOf(*TreeWhen("finished")));
  }

  static void ExpectUndone(TreeReader& tree, bool run_had_finished = true) {
    const std::unique_ptr<MemoryTree> before = TreeWhen("before");
    for (const std::string& replica : GetParam().marked_lost)
      Put(*before, replica + "/is_lost", "1");
    if (run_had_finished && !GetParam().never_restored.empty()) {
      RemoveAll(*before, GetParam().never_restored);
    }
    const Contents expected = ContentsOf(*before);
    ASSERT_EQ(WithoutAnnouncements(tree), expected);
    for (const std::string& counter :
         {kSampleTable + "/log", kSampleTable + "/block_numbers/1", kSampleDatabase + "/counter"}) {
      if (!expected.contains(counter)) continue;
      EXPECT_GE(Must(tree.ReadOne(counter)).stat.next_sequence(),
                Must(before->ReadOne(counter)).stat.next_sequence())
          << counter;
    }
  }

  TempDir directory_;
};

TEST_P(SampleTest, PlanOpensWithEveryField) {
  const Plan plan = Must(LoadPlan(SampleFile("plan.json")));
  Names types;
  for (const Action& action : plan.actions) types.emplace_back(ToString(action.type));
  EXPECT_EQ(types, GetParam().action_types);
  ExpectFieldsKept(boost::json::parse(ReadText(SampleFile("plan.json"))),
                   boost::json::parse(PlanToJson(plan)));
}

TEST_P(SampleTest, PlanStillApplies) {
  const std::unique_ptr<MemoryTree> tree = TreeWhen("before");
  const Outcome outcome =
      Apply(*tree, Must(LoadPlan(SampleFile("plan.json"))), {.journal = directory_ / "new"});
  Must(outcome.status);
  EXPECT_EQ(outcome.actions_done, GetParam().action_types.size());
  ExpectFinished(*tree);
}

TEST_P(SampleTest, InterruptedRunResumes) {
  const std::unique_ptr<MemoryTree> tree = TreeWhen("interrupted");
  const std::string journal = JournalWhen("interrupted");
  EXPECT_THAT(Must(PlanResume(*tree, journal)).actions, SizeIs(GetParam().actions_left));
  Must(Resume(*tree, journal).status);
  ExpectFinished(*tree);
}

TEST_P(SampleTest, FinishedRunLeavesNothingToResume) {
  const std::unique_ptr<MemoryTree> tree = TreeWhen("finished");
  const std::string journal = JournalWhen("finished");
  EXPECT_THAT(Must(PlanResume(*tree, journal)).actions, IsEmpty());
  Must(Resume(*tree, journal).status);
  ExpectFinished(*tree);
}

using UndoableSampleTest = SampleTest;

TEST_P(UndoableSampleTest, FinishedRunIsUndone) {
  const std::unique_ptr<MemoryTree> tree = TreeWhen("finished");
  Must(Undo(*tree, JournalWhen("finished")).status);
  ExpectUndone(*tree);
}

TEST_P(UndoableSampleTest, InterruptedRunIsUndone) {
  const std::unique_ptr<MemoryTree> tree = TreeWhen("interrupted");
  // A run that was stopped before its only transaction has left nothing to restore.
  const bool untouched = ContentsOf(*tree) == ContentsOf(*TreeWhen("before"));
  EXPECT_EQ(Undo(*tree, JournalWhen("interrupted")).status.code(),
            untouched ? absl::StatusCode::kFailedPrecondition : absl::StatusCode::kOk);
  ExpectUndone(*tree, /*run_had_finished=*/false);
}

TEST_P(UndoableSampleTest, RunThatTwoVersionsSharedIsUndone) {
  const std::unique_ptr<MemoryTree> tree = TreeWhen("interrupted");
  const std::string journal = JournalWhen("interrupted");
  Must(Resume(*tree, journal).status);
  Must(Undo(*tree, journal).status);
  ExpectUndone(*tree);
}

TEST_P(UndoableSampleTest, InterruptedUndoIsFinished) {
  const std::unique_ptr<MemoryTree> tree = TreeWhen("undoing");
  const std::string journal = JournalWhen("undoing");
  EXPECT_FALSE(Resume(*tree, journal).status.ok());
  Must(Undo(*tree, journal).status);
  ExpectUndone(*tree);
}

using IrreversibleSampleTest = SampleTest;

TEST_P(IrreversibleSampleTest, UndoRefusesAndListsWhatItLeaves) {
  const std::unique_ptr<MemoryTree> tree = TreeWhen("finished");
  const std::string journal = JournalWhen("finished");
  EXPECT_THAT(Must(PlanUndo(*tree, journal)).skipped, Not(IsEmpty()));
  EXPECT_EQ(Undo(*tree, journal).status.code(), absl::StatusCode::kFailedPrecondition);
  ExpectFinished(*tree);
}

using UndoneSampleTest = SampleTest;

TEST_P(UndoneSampleTest, NeitherResumeNorUndoChangesAnything) {
  const std::unique_ptr<MemoryTree> tree = TreeWhen("undone");
  const std::string journal = JournalWhen("undone");
  EXPECT_FALSE(Resume(*tree, journal).status.ok());
  EXPECT_THAT(Must(PlanUndo(*tree, journal)).actions, IsEmpty());
  EXPECT_EQ(Undo(*tree, journal).nodes_changed, 0);
  ExpectUndone(*tree);
}

using ::testing::ValuesIn;
INSTANTIATE_TEST_SUITE_P(Undoable, SampleTest, ValuesIn(UndoableSamples()));
INSTANTIATE_TEST_SUITE_P(Irreversible, SampleTest, ValuesIn(IrreversibleSamples()));
INSTANTIATE_TEST_SUITE_P(Version1, UndoableSampleTest, ValuesIn(UndoableSamples()));
INSTANTIATE_TEST_SUITE_P(Version1, IrreversibleSampleTest, ValuesIn(IrreversibleSamples()));
INSTANTIATE_TEST_SUITE_P(Version1, UndoneSampleTest, ::testing::Values(UndoableSamples().front()));

}  // namespace
}  // namespace zkch::test
