#include "zkch/cluster/usage.h"

#include "base/json.h"
#include "support/process.h"
#include "support/trees.h"

namespace zkch::test {
namespace {

UsageRow Counted(TreeReader& tree, const std::string& root) {
  UsageRow row{root};
  for (const auto& [path, value] : ContentsOf(tree, root)) {
    ++row.nodes;
    row.bytes += path.size() + value.size();
  }
  return row;
}

std::map<std::string, uint64_t> NodesByName(const std::vector<UsageRow>& rows) {
  std::map<std::string, uint64_t> nodes;
  for (const UsageRow& row : rows) nodes[row.name] = row.nodes;
  return nodes;
}

TEST(UsageTest, EveryRowMatchesAPlainCount) {
  for (const char* name : {"ch18-healthy", "ch26-damaged", "debris"}) {
    const auto tree = LoadCapture(name);
    const Usage usage = Must(MeasureUsage(*tree, {}, SIZE_MAX));
    EXPECT_EQ(usage.table_count, Must(Scan(*tree)).tables.size()) << name;
    for (const auto& rows : {usage.tables, usage.subtrees, {usage.total}}) {
      for (const UsageRow& row : rows) {
        const UsageRow expected = Counted(*tree, row.name);
        EXPECT_EQ(std::pair(row.nodes, row.bytes), std::pair(expected.nodes, expected.bytes))
            << row.name;
      }
    }
    uint64_t nodes = 0;
    for (const UsageRow& kind : usage.kinds) nodes += kind.nodes;
    EXPECT_EQ(nodes, usage.total.nodes);
  }
}

TEST(UsageTest, KindsGoByShapeAlsoFromInsideATable) {
  MemoryTree tree;
  AddTable(tree, "/log/parts", {{"queue", "a", true, {"1_0_0_0", "1_1_1_0"}}});
  for (int i = 0; i < 500; ++i) Put(tree, "/log/parts/blocks/b" + std::to_string(i));
  Put(tree, "/app/blocks/x");
  const Usage usage = Must(MeasureUsage(tree, {}, 1));
  auto kinds = NodesByName(usage.kinds);
  EXPECT_EQ(usage.kinds.front().name, "blocks");
  EXPECT_EQ(kinds["blocks"], 501);
  EXPECT_EQ(kinds["parts"], 3);
  EXPECT_EQ(kinds["other"], 5);
  EXPECT_FALSE(kinds.contains("log"));
  EXPECT_THAT(NodesByName(usage.subtrees), ElementsAre(std::pair("/log/parts/blocks", 501)));
  EXPECT_EQ(NodesByName(Must(MeasureUsage(tree, {"/log/parts/replicas/queue"})).kinds)["parts"], 3);
}

TEST(UsageTest, AnUnreadableSubtreeIsReportedAndNotCounted) {
  MemoryTree tree;
  Put(tree, "/secret/a");
  tree.SetUnreadable("/secret", absl::PermissionDeniedError("no"));
  const Usage usage = Must(MeasureUsage(tree));
  EXPECT_EQ(usage.total.nodes, 1);
  ASSERT_THAT(usage.gaps, SizeIs(1));
  EXPECT_EQ(usage.gaps[0].path, "/secret");
}

TEST(UsageTest, TheCommandGivesTheSameWithEitherReader) {
  LiveTree live;
  live.Load(*LoadCapture("ch18-healthy"));
  const RunResult dump = Tool("zkch", {"du", "/clickhouse", "--top", "2", "--format", "json",
                                       "--from", CapturePath("ch18-healthy")});
  EXPECT_THAT(Must(ParseJsonObject(dump.out)).at("tables").as_array(), SizeIs(2));
  for (const char* reader : {"bulk", "classic"}) {
    const RunResult run =
        Tool("zkch", {"du", "/clickhouse", "--top", "2", "--format", "json", "--server",
                      live.address(), "--reader", reader, "--max-rate", "100000"});
    EXPECT_EQ(run.out, dump.out) << run;
  }
  EXPECT_EQ(Tool("zkch", {"du", "/nothing", "--server", live.address()}).exit_code, 2);
  EXPECT_EQ(Tool("zkch", {"du", "--top", "0", "--server", live.address()}).exit_code, 2);
}

}  // namespace
}  // namespace zkch::test
