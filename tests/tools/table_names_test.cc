// db.table in place of a path, and the views that need no table.
#include "tools/running.h"

namespace zkch::test {
namespace {

class TableNames : public ::testing::Test {
 protected:
  TableNames() {
    AddTable(tree_, "/1/orders", {{"r1", "a", true}, {"r2", "b"}});
    AddTable(tree_, "/2/orders", {{"r3", "c", true}, {"r4", "d"}});
    AddTable(tree_, "/1/users", {{"r1", "a", true}, {"r2", "b"}});
  }

  RunResult Run(const Names& args, const char* tool = "zkch") {
    const SavedTree saved(tree_);
    return Tool(tool, args + saved.flags());
  }

  MemoryTree tree_;
};

TEST_F(TableNames, StandForTheirPaths) {
  tree_.SetNow(absl::FromUnixSeconds(1'900'000'000));
  const SavedTree saved(tree_);
  const std::vector<std::pair<Names, std::string>> commands{{{"doctor"}, ""},
                                                            {{"clean"}, ""},
                                                            {{"drop-table"}, ""},
                                                            {{"drop-host", "b"}, ""},
                                                            {{"du"}, ""},
                                                            {{"ls"}, ""},
                                                            {{"show"}, "/columns"},
                                                            {{"get"}, "/metadata"},
                                                            {{"drop-replica"}, "/replicas/r2"},
                                                            {{"dump", "--root"}, ""},
                                                            {{"tables", "--exclude"}, ""}};
  for (const auto& [command, below] : commands) {
    const RunResult by_name = Tool("zkch", command + Names{"db.users" + below} + saved.flags());
    const RunResult by_path = Tool("zkch", command + Names{"/1/users" + below} + saved.flags());
    EXPECT_NE(by_name.exit_code, 2) << by_name;
    EXPECT_EQ(by_name.out, by_path.out) << command[0];
  }
  EXPECT_THAT(Run({"metrics", "--root", "db.users"}), Exits(0, "zkch_tables 1"));
  EXPECT_THAT(Run({"--replica", "db.users/replicas/r2", "--type", "get"}, "zkch-rmtask"),
              Exits(0, "Nothing to do"));
  EXPECT_THAT(Run({"ls", "`db`.`users`"}), Exits(0, "replicas"));
}

TEST_F(TableNames, MeanAllShardsToReadAndNoneToChange) {
  const auto found = [&](const std::string& name) {
    return FindingsIn(Run({name, "--format", "json"}, "zkch-orphans"));
  };
  EXPECT_THAT(found("db.orders"), ElementsAre(HasSubstr("/1/orders"), HasSubstr("/2/orders")));
  EXPECT_THAT(found("db.orders/replicas/r4"), ElementsAre(HasSubstr("/2/orders/replicas/r4")));
  for (const Names& change :
       std::vector<Names>{{"clean"}, {"drop-table"}, {"drop-host", "b"}, {"rm"}}) {
    EXPECT_THAT(Run(change + Names{"db.orders"}), Exits(2, "/1/orders, /2/orders"));
  }
}

TEST_F(TableNames, AreNeverGuessed) {
  EXPECT_THAT(Run({"doctor", "db.user"}), Exits(2, "db.users"));
  EXPECT_THAT(Run({"rm", "users"}), Exits(2, "/"));
  tree_.SetUnreadable("/2", absl::PermissionDeniedError(""));
  EXPECT_THAT(Run({"drop-table", "db.orders"}),
              Exits(4, "another table called db.orders may be in /2"));
}

TEST_F(TableNames, QueueAndMutationsNeedNone) {
  EXPECT_THAT(Run({"queue"}), Exits(0, "Nothing is queued."));
  Put(tree_, "/2/orders/replicas/r3/queue/queue-0000000000",
      "format version: 4\ncreate_time: 2025-01-01 00:00:00\nsource replica: r4\nblock_id: "
      "\nget\n1_0_0_0\n");
  EXPECT_THAT(Run({"queue"}).out, AllOf(HasSubstr("1_0_0_0"), Not(HasSubstr("/1/"))));

  for (const std::string table : {"/1/orders", "/1/users"}) {
    Put(tree_, table + "/mutations/0000000000",
        "format version: 1\ncreate time: 2025-01-01 00:00:00\nsource replica: r1\n"
        "block numbers count: 0\ncommands: DELETE WHERE 0");
    Put(tree_, table + "/replicas/r1/mutation_pointer", "0000000000");
  }
  Put(tree_, "/1/users/replicas/r2/mutation_pointer", "0000000000");
  EXPECT_THAT(Run({"mutations"}).out, AllOf(HasSubstr("waits for r2"), Not(HasSubstr("users")),
                                            HasSubstr("1 finished mutation")));
  EXPECT_THAT(Run({"mutations", "--format", "json"}).out, HasSubstr("/1/users"));
}

}  // namespace
}  // namespace zkch::test
