// show, ls and dump; and what no tool may ever print.
#include <filesystem>

#include "base/text.h"
#include "tools/running.h"
#include "zkch/model/ddl_entry.h"

namespace zkch::test {
namespace {

constexpr std::filesystem::perms kOwnerOnly{0600};

TEST(BrowseToolTest, ShowsAndListsNodes) {
  const Names from{"--from", CapturePath("ch18-dead-host")};
  const std::string replicas = "/clickhouse/tables/01/shop/orders/replicas";
  EXPECT_EQ(Tool("zkch", Names{"ls", replicas + "/"} + from).out, "r1\nr2\nr3\n");
  EXPECT_EQ(json::parse(Tool("zkch", Names{"ls", replicas, "--format", "json"} + from).out)
                .at("children"),
            (json::array{"r1", "r2", "r3"}));
  const Names show = Names{"show", replicas + "/r3/host"} + from;
  EXPECT_THAT(Tool("zkch", show), Exits(0, "ch-3.lan"));
  const RunResult as_json = Tool("zkch", show + Names{"--format", "json"});
  EXPECT_THAT(as_json, Exits(0, "\"ch-3.lan\""));
  EXPECT_EQ(json::parse(as_json.out).at("stat").at("version"), 1);
  for (const char* verb : {"show", "ls"}) {
    EXPECT_THAT(Tool("zkch", Names{verb, "/absent"} + from), Exits(2, "/absent does not exist"));
    EXPECT_THAT(Tool("zkch", Names{verb, "relative"} + from), Exits(2, "does not start with /"));
  }
}

TEST(BrowseToolTest, DumpsAServerToAFileOrAPipe) {
  LiveTree live;
  live.Load(*LoadCapture("ch26-healthy"));
  const TempDir files;
  const Names dump{"dump", "--server", live.address()};
  EXPECT_THAT(Tool("zkch", dump + Names{"--output", files / "file"}), Exits(0, "wrote"));
  WriteText(files / "pipe", Tool("zkch", dump).out);
  for (const char* name : {"file", "pipe"}) {
    EXPECT_EQ(ContentsOf(*Must(LoadDump(files / name))), ContentsOf(*live));
  }
  ASSERT_TRUE(live->CommitOne(Transaction().Create("/x", "", {{30, "world", "anyone"}})).applied());
  EXPECT_THAT(Tool("zkch", dump + Names{"--output", files / "file"}), Exits(4, "incomplete"));
  EXPECT_THAT(Tool("zkch-orphans", {"--from", files / "file"}), Exits(4, "Incomplete"));
}

// All that the tools print about the queue, and about each of `nodes`, in both formats.
std::string EverythingPrinted(const Names& source, const Names& nodes) {
  std::string printed;
  for (const char* format : {"text", "json"}) {
    const Names flags = source + Names{"--format", format};
    const Names all = flags + Names{"--min-age", "0s", "--verbose"};
    std::vector<RunResult> runs{
        Tool("zkch-orphans", all), Tool("zkch-rmtask", all + Names{"--older-than", "0s"}),
        Tool("zkch-rmtask", all + Names{"--older-than", "0s", "--gone-host", "ch-2"})};
    for (const std::string& node : nodes) runs.push_back(Tool("zkch", Names{"show", node} + flags));
    for (const RunResult& run : runs) {
      EXPECT_NE(run.exit_code, 2) << run;
      printed += run.out + run.err;
    }
  }
  return printed;
}

class SecretsToolTest : public ::testing::Test {
 protected:
  // A task for each statement with a secret, and an error message that repeats it.
  void AddTasks(TreeWriter& tree) {
    const std::string corpus = ReadText(DataPath("sql/ddl.jsonl"));
    for (const std::string_view line : Split(Trim(corpus), '\n')) {
      const json::object sample = Must(ParseJsonObject(line));
      if (!sample.contains("secrets") || sample.at("secrets").as_array().empty()) continue;
      const auto secrets = json::value_to<Names>(sample.at("secrets"));
      const std::string sql = TextOf(sample.at("sql"));
      tasks_.push_back(AddTask(tree, static_cast<int>(tasks_.size()), sql, {"ch-1", "ch-2"}, {}));
      statuses_.push_back(tasks_.back() + "/finished/" + HostNode("ch-1"));
      std::string message = "Bad value in " + sql;
      for (const std::string& secret : secrets) {
        // Some are only pieces of a password, which a server would not quote alone.
        if (sql.find(" '" + secret + "'") != std::string::npos) message += ": " + secret;
      }
      Put(tree, statuses_.back(), ToString(DdlStatus{36, message}));
      secrets_ = secrets_ + secrets;
    }
    ASSERT_GE(tasks_.size(), 5);
  }

  void ExpectMasked(const std::string& text) const {
    for (const std::string& secret : secrets_) {
      const size_t at = text.find(secret);
      EXPECT_EQ(at, std::string::npos) << text.substr(text.rfind('\n', at) + 1, 400);
    }
  }

  void ExpectKeptInPrivate(const std::string& file) const {
    EXPECT_EQ(std::filesystem::status(file).permissions(), kOwnerOnly);
    const std::string text = ReadText(file);
    for (const std::string& secret : secrets_) {
      if (secret.find_first_of("'\"\\") != std::string::npos) continue;  // Escaped twice there.
      EXPECT_NE(text.find(secret), std::string::npos) << secret;
    }
  }

  Names tasks_;
  Names statuses_;
  Names secrets_;
};

TEST_F(SecretsToolTest, AreMaskedInOutputAndKeptInDumpsAndJournals) {
  const LiveTree live;
  AddTasks(*live);
  const TempDir files;
  const Names server{"--server", live.address()};
  ASSERT_THAT(Tool("zkch", Names{"dump", "--output", files / "dump"} + server), Exits(0, ""));
  ExpectKeptInPrivate(files / "dump");
  const std::string printed = EverythingPrinted({"--from", files / "dump"}, tasks_ + statuses_);
  EXPECT_THAT(printed, AllOf(HasSubstr("mysql.example.com"), HasSubstr("Bad value")));
  ExpectMasked(printed);

  const RunResult run =
      Tool("zkch-rmtask", server + tasks_ +
                              Names{"--gone-host", "ch-2", "--apply", "--format", "json",
                                    "--journal", files / "journal", "--plan", files / "plan"});
  ASSERT_THAT(run, Exits(0, "\"done\": true"));
  ExpectMasked(run.out + run.err + ReadText(files / "plan"));
  ExpectKeptInPrivate(files / "journal");
}

TEST_F(SecretsToolTest, AreMaskedInValuesThatAreDamagedOrNewer) {
  MemoryTree tree;
  AddTasks(tree);
  const Contents whole = ContentsOf(tree);
  for (size_t i = 0; i < tasks_.size(); ++i) {
    std::string task = whole.at(tasks_[i]);
    Put(tree, tasks_[i],
        i % 2 == 0 ? task.substr(0, task.find("\nhosts")) : task.replace(9, 1, "99"));
    Put(tree, statuses_[i], whole.at(statuses_[i]).substr(3));
  }
  const SavedTree saved(tree);
  ExpectMasked(EverythingPrinted(saved.flags(), tasks_ + statuses_));
}

TEST(TerminalToolTest, ControlCharactersFromTheTreeAreEscaped) {
  const std::string odd = "a\x1b[2J\r\a\x7f\xc2\x9b\xff";
  MemoryTree tree;
  AddTable(tree, "/" + odd, {{odd, odd}});
  const std::string task = AddTask(tree, 1, "DROP TABLE " + odd, {odd, "ch-2"}, {}, "/q" + odd);
  Put(tree, "/value", odd);
  const SavedTree saved(tree);
  std::string printed =
      EverythingPrinted(saved.flags(), {task, "/value", "/" + odd + "/replicas/" + odd + "/host"});
  for (const Names& args :
       {Names{"ls", "/"}, Names{"ls", "/", "--format", "json"}, Names{"ls", "/absent" + odd}}) {
    const RunResult run = Tool("zkch", args + saved.flags());
    printed += run.out + run.err;
  }
  EXPECT_THAT(printed, AllOf(HasSubstr("a\\x1b[2J"), HasSubstr("a\\u001b[2J")));
  EXPECT_EQ(printed.find_first_of("\x1b\r\a\x7f\x9b\xff"), std::string::npos);
}

}  // namespace
}  // namespace zkch::test
