// Views that are written as they are made, and that read no more than they show.
#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "report/grid.h"
#include "report/write_views.h"
#include "tools/running.h"
#include "zkch/model/sequence.h"
#include "zkch/zkch.h"

namespace zkch::test {
namespace {

// Mutation N is still to change the first 10 * (N + 1) of 300 parts.
class ManyMutations : public ::testing::Test {
 protected:
  ManyMutations() {
    Names parts;
    for (int i = 0; i < 300; ++i) parts.push_back(fmt::format("1_{0}_{0}_0", i));
    AddTable(tree_, "/t", {{"r1", "ch-1", true, parts}});
    for (int i = 0; i < 60; ++i) {
      Put(tree_, SequenceName("/t/mutations/", i),
          fmt::format("format version: 1\ncreate time: 2025-01-01 00:00:00\nsource replica: r1\n"
                      "block numbers count: 1\n1\t{}\ncommands: DELETE WHERE 1\nalter version: -1",
                      10 * (i + 1)));
    }
    cluster_ = Must(Scan(tree_));
    selection_ = Must(SelectTables(cluster_, "/t"));
    Must(LoadFor(TableAspect::kMutations, tree_, selection_, cluster_));
  }

  MemoryTree tree_;
  Cluster cluster_;
  Selection selection_;
};

TEST_F(ManyMutations, TextCountsThePartsThatItDoesNotName) {
  const std::string text = Collected([&](const TextSink& sink) {
    return WriteMutations(cluster_, selection_, Format::kText, sink);
  });
  EXPECT_THAT(text, AllOf(HasSubstr("1_3_3_0, 1_4_4_0 and 5 more\n"), HasSubstr("and 295 more\n")));
  EXPECT_EQ(text, RenderMutations(ViewMutations(cluster_, selection_), Format::kText));
}

TEST_F(ManyMutations, JsonNamesEveryPartAndComesInPieces) {
  Names pieces;
  Must(WriteMutations(cluster_, selection_, Format::kJson, [&](std::string_view piece) {
    EXPECT_LT(piece.size(), 70'000);
    pieces.emplace_back(piece);
    return absl::OkStatus();
  }));
  EXPECT_GT(pieces.size(), 3);
  const json::value view = json::parse(Join(pieces, ""));
  EXPECT_EQ(PrettyJson(view), Join(pieces, ""));
  const json::array& rows = view.at("tables").at(0).at("mutations").as_array();
  ASSERT_EQ(rows.size(), 60);
  for (size_t i = 0; i < rows.size(); ++i) {
    EXPECT_EQ(rows[i].at("waiting").at(0).at("parts").as_array().size(),
              std::min<size_t>(300, 10 * (i + 1)));
  }
}

TEST_F(ManyMutations, ASinkThatFailsIsNotCalledAgain) {
  int calls = 0;
  const absl::Status status =
      WriteMutations(cluster_, selection_, Format::kJson, [&](std::string_view) {
        ++calls;
        return absl::CancelledError("enough");
      });
  EXPECT_THAT(status, FailsWith(absl::StatusCode::kCancelled, "enough"));
  EXPECT_EQ(calls, 1);
}

TEST(LongGrid, ShowsAColumnThatOnlyALaterPageFills) {
  Lines lines;
  Grid grid({"A", "B"});
  grid.StreamTo(lines);
  for (int i = 0; i < 20'000; ++i) grid.Add({"a", ""});
  grid.Add({"a", "b"});
  grid.WriteTo(lines);
  const std::string text = lines.Take();
  EXPECT_TRUE(text.starts_with("A\na\n") && text.ends_with("a\nA  B\na  b\n"));
  EXPECT_EQ(std::ranges::count(text, '\n'), 20'003);
}

TEST(LongDdlQueue, IsFoundBehindOtherNodesAndLoadedWhole) {
  MemoryTree tree;
  for (int i = 0; i < 20; ++i) Put(tree, SequenceName("/queue/query-", i), "not a task");
  for (int i = 20; i < 8300; ++i) AddTask(tree, i, "DROP TABLE x", {"ch-1"}, {"ch-1"}, "/queue");
  const Cluster cluster = Must(Scan(tree));
  ASSERT_THAT(cluster.queues, SizeIs(1));
  ASSERT_THAT(cluster.queues[0].tasks, SizeIs(8300));
  EXPECT_THAT(cluster.queues[0].tasks.back().finished, SizeIs(1));
}

TEST(OneTable, IsReadAloneIfItsPathIsGiven) {
  LiveTree live;
  for (const char* path : {"/tables/a", "/tables/b"}) AddTable(*live, path, {{"r1", "ch-1", true}});
  AddTask(*live, 0, "DROP TABLE x", {"ch-1"}, {});
  const Client client = Must(Client::Open({.server = live.address()}));
  const Cluster alone = Must(client.ScanTable("/tables/b/"));
  EXPECT_THAT(alone.tables, ElementsAre(::testing::Field(&Table::path, "/tables/b")));
  EXPECT_THAT(alone.queues, IsEmpty());

  EXPECT_THAT(SelectTables(Must(client.ScanTable("/tables/c")), "/tables/c").status(),
              FailsWith(absl::StatusCode::kNotFound, "/tables/a"));
  for (const ScanOptions& scope : {ScanOptions{"/tables/a"}, ScanOptions{"/", {"/tables/b"}}}) {
    EXPECT_EQ(Must(client.ScanTable("/tables/b", scope)).FindTable("/tables/b"), nullptr);
  }
}

}  // namespace
}  // namespace zkch::test
