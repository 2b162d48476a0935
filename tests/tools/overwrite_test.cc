// What --output replaces, and what it does not.
#include <filesystem>

#include "tools/running.h"
#include "zkch/monitor/exporter.h"
#include "zkch/monitor/page.h"

namespace zkch::test {
namespace {

class OverwriteTest : public ::testing::TestWithParam<std::string> {
 protected:
  std::string CopyOf(const std::string& sample, const std::string& name) {
    std::filesystem::copy(DataPath(sample), files_ / name,
                          std::filesystem::copy_options::recursive);
    return files_ / name;
  }

  static RunResult WriteTo(const std::string& output, const Names& flags) {
    return Tool("zkch", Names{GetParam(), "--output", output} + flags);
  }

  static void ExpectKept(const std::string& output, const Names& flags, const std::string& why) {
    const std::string before = ReadText(output);
    EXPECT_THAT(WriteTo(output, flags), Exits(2, why)) << output;
    EXPECT_TRUE(ReadText(output) == before) << output;
  }

  TempDir files_;
  const std::string dump_ = CopyOf("trees/ch26-healthy.jsonl", "dump");
  const Names from_ = {"--from", dump_};
};

TEST_P(OverwriteTest, KeepsJournalsAndPlans) {
  ExpectKept(CopyOf("formats/journal-v1.jsonl", "journal"), from_, "is a journal");
  ExpectKept(CopyOf("formats/plan-v1.json", "plan"), from_, "is a plan");
  WriteText(files_ / "edited", "\xEF\xBB\xBF" + ReadText(files_ / "plan"));
  ExpectKept(files_ / "edited", from_, "is a plan");
  ASSERT_EQ(RunProgram({"gzip", files_ / "journal"}).exit_code, 0);
  ExpectKept(files_ / "journal.gz", from_, "is a journal");
}

TEST_P(OverwriteTest, KeepsItsSourceUnderAnyName) {
  std::filesystem::create_symlink(dump_, files_ / "soft");
  std::filesystem::create_hard_link(dump_, files_ / "hard");
  for (const std::string& name :
       {dump_, files_ / "soft", files_ / "hard", std::filesystem::relative(dump_).string()}) {
    ExpectKept(name, from_, "is an input");
  }
}

TEST_P(OverwriteTest, KeepsTheFilesOfADataDirectory) {
  const std::string disk = CopyOf("zookeeper", "disk");
  std::filesystem::create_directory(files_ / "data");
  std::filesystem::create_symlink(disk, files_ / "data/version-2");
  for (const std::string& name : {disk + "/log.1", files_ / "data/version-2/snapshot.0"}) {
    ExpectKept(name, {"--from", files_ / "data"}, "is part of");
  }
}

TEST_P(OverwriteTest, KeepsItsOtherInputs) {
  const std::string includes = files_ / "includes.xml";
  WriteText(files_ / "config.xml",
            "<clickhouse><include_from>" + includes + "</include_from></clickhouse>");
  WriteText(includes, "<clickhouse/>");
  WriteText(files_ / "config.d/more.xml", "<clickhouse/>");
  for (const std::string& name : {files_ / "config.xml", files_ / "config.d/more.xml", includes}) {
    ExpectKept(name, from_ + Names{"--config", files_ / "config.xml"}, "is an input");
  }
  WriteText(files_ / "identity", "user:fake");
  ExpectKept(files_ / "identity", from_ + Names{"--identity-file", files_ / "identity"},
             "is an input");
}

TEST_P(OverwriteTest, ReplacesItsEarlierOutputEvenInsideAnInput) {
  const std::string disk = CopyOf("zookeeper", "disk");
  const std::string output = disk + "/output";
  WriteText(files_ / "other", "something else");
  EXPECT_EQ(WriteTo(files_ / "other", from_).exit_code, 0);
  std::filesystem::copy(files_ / "other", output);
  EXPECT_EQ(WriteTo(output, from_).exit_code, 0);
  const std::string first = ReadText(output);
  // That tree has nothing of ClickHouse's, so only a dump of it succeeds.
  const RunResult again = WriteTo(output, {"--from", disk});
  EXPECT_EQ(again.exit_code, GetParam() == "dump" ? 0 : 4) << again;
  EXPECT_EQ(ReadText(output) != first, GetParam() != "report");
}

using DiagnosisOverwriteTest = OverwriteTest;

TEST_P(DiagnosisOverwriteTest, KeepsDumpsAndInventories) {
  ExpectKept(CopyOf("formats/v1/host/before.jsonl.gz", "other"), from_, "is a dump");
  const std::string inventory = CopyOf("trees/ch26-damaged.host1", "inventory");
  ExpectKept(inventory + "/metadata/shop/orders.sql",
             from_ + Names{"--inventory", "127.0.0.1=" + inventory}, "is part of");
}

using ReportOverwriteTest = OverwriteTest;

TEST_P(ReportOverwriteTest, KeepsItsQueryLog) {
  WriteText(files_ / "queries", "{}\n");
  ExpectKept(files_ / "queries", from_ + Names{"--queries", files_ / "queries"}, "is an input");
}

INSTANTIATE_TEST_SUITE_P(All, OverwriteTest, ::testing::Values("dump", "report", "metrics"));
INSTANTIATE_TEST_SUITE_P(All, DiagnosisOverwriteTest, ::testing::Values("report", "metrics"));
INSTANTIATE_TEST_SUITE_P(All, ReportOverwriteTest, ::testing::Values("report"));

TEST(LibraryOverwriteTest, NoWriterReplacesAJournal) {
  const TempDir files;
  const std::string journal = files / "journal";
  WriteText(journal, ReadText(DataPath("formats/journal-v1.jsonl")));
  MemoryTree tree;
  const auto refused = FailsWith(absl::StatusCode::kInvalidArgument, "is a journal");
  EXPECT_THAT(SaveDump(tree, journal), refused);
  EXPECT_THAT(WritePage(journal, {}), refused);
  EXPECT_THAT(WriteMetrics(journal, {}), refused);
}

}  // namespace
}  // namespace zkch::test
