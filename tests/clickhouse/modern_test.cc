// Repairs and printed remedies against ClickHouse 26.7, whose replicas never activate here.
#include "base/text.h"
#include "clickhouse/site.h"
#include "support/chdb.h"

namespace zkch::test {
namespace {

class ModernServerTest : public SiteTest {
 protected:
  ModernServerTest() { Must(chdb_.Query("CREATE DATABASE db")); }

  absl::Status Create(const std::string& path, const std::string& replica,
                      const std::string& key = "id") {
    return chdb_
        .Query(fmt::format(
            "CREATE TABLE db.t{0} (id UInt32, v UInt32) ENGINE = ReplicatedMergeTree({2}, {3}) "
            "ORDER BY {1}",
            ++tables_, key, SqlString(path), SqlString(replica)))
        .status();
  }

  // Leaves the replica in Keeper, with no server that has it.
  void Abandon(const std::string& path, const std::string& replica) {
    Must(Create(path, replica));
    Must(chdb_.Query(fmt::format("DETACH TABLE db.t{} PERMANENTLY SYNC", tables_)));
  }

  // The statements in zkch-orphans' text, as they would be copied from a terminal.
  std::vector<std::string> Remedies(const std::vector<std::string>& args) {
    const std::string text = Exits(1, args, "zkch-orphans");
    std::vector<std::string> statements;
    for (const std::string_view line : Split(text, '\n')) {
      const size_t start = line.find("SYSTEM DROP");
      if (start != std::string::npos) statements.emplace_back(line.substr(start));
    }
    EXPECT_THAT(statements, Not(IsEmpty())) << text;
    return statements;
  }

  Chdb chdb_{{.zookeeper = live_.server(), .root = live_.chroot()}};
  int tables_ = 0;
};

TEST_F(ModernServerTest, EachLeftoverStopsBlockingCreate) {
  struct Leftover {
    std::string name;
    std::vector<std::string> missing;  // Of a table with the replica r1.
    std::string error;
    std::string command;
    std::string target;
    std::string key = "id";
  };
  const std::vector<Leftover> leftovers{
      {"replica", {}, "REPLICA_ALREADY_EXISTS", "drop-replica", "/replicas/r1"},
      {"half", {"/replicas/r1/host"}, "REPLICA_ALREADY_EXISTS", "clean", ""},
      {"schema", {}, "METADATA_MISMATCH", "drop-table", "", "v"},
      {"no_replica", {"/replicas/r1"}, "METADATA_MISMATCH", "clean", "", "v"},
      {"remnant", {"/replicas"}, "REPLICA_ALREADY_EXISTS", "clean", ""},
      {"torn", {"/replicas", "/metadata", "/log"}, "REPLICA_ALREADY_EXISTS", "clean", ""},
      {"empty", {""}, "REPLICA_ALREADY_EXISTS", "drop-table", ""},
  };
  for (const Leftover& leftover : leftovers) {
    SCOPED_TRACE(leftover.name);
    const std::string path = "/clickhouse/tables/" + leftover.name;
    Abandon(path, "r1");
    for (const std::string& node : leftover.missing) RemoveAll(*live_, path + node);
    if (!Exists(*live_, path)) Put(*live_, path);
    EXPECT_THAT(Create(path, "r1", leftover.key),
                FailsWith(absl::StatusCode::kUnknown, leftover.error));
    std::vector<std::string> command{leftover.command, path + leftover.target};
    // What is this young could still be being created.
    if (leftover.command == "clean") command.insert(command.end(), {"--min-age", "0s"});
    Change(command);
    Must(Create(path, "r1", leftover.key));
  }
}

TEST_F(ModernServerTest, DropReplicaLeavesWhatSystemDropReplicaLeaves) {
  for (const char* path : {"/a/t", "/b/t"}) {
    for (const char* replica : {"r1", "r2"}) Abandon(path, replica);
  }
  const auto nodes_below = [&](const std::string& root) {
    Contents nodes;
    for (const auto& [path, value] : ContentsOf(*live_, root)) {
      const bool unique = path.ends_with("/creator_info") || path.ends_with("/table_shared_id");
      nodes[path.substr(root.size())] = unique ? "" : value;
    }
    return nodes;
  };
  for (const std::string replica : {"r2", "r1"}) {
    Must(chdb_.Query("SYSTEM DROP REPLICA '" + replica + "' FROM ZKPATH '/a/t'"));
    Change({"drop-replica", "/b/t/replicas/" + replica});
    EXPECT_EQ(nodes_below("/b"), nodes_below("/a"));
  }
  EXPECT_THAT(nodes_below("/b"), SizeIs(1));

  // The server takes the restored table for a whole one, and adds a replica to it.
  UndoLast();
  Must(Create("/b/t", "r3"));
  EXPECT_THAT(Must(live_->ListOne("/b/t/replicas")), ElementsAre("r1", "r3"));
  EXPECT_EQ(Must(live_->ReadOne("/b/t/replicas/r3/is_lost")).data, "1");
}

const std::vector<std::string> kAwkwardNames{"plain", "it's", "back\\slash", "a b;--\"`$x", "ünï"};

TEST_F(ModernServerTest, PrintedTableRemediesRunAsPasted) {
  for (const std::string& name : kAwkwardNames) {
    SCOPED_TRACE(name);
    const std::string path = "/clickhouse/tables/" + name;
    Abandon(path, name);
    for (const std::string& sql : Remedies({"--gone-replica", name})) Must(chdb_.Query(sql));
    EXPECT_FALSE(Exists(*live_, path));
  }
}

TEST_F(ModernServerTest, PrintedDatabaseRemediesRunAsPasted) {
  for (const std::string& name : kAwkwardNames) {
    SCOPED_TRACE(name);
    // chDB cannot create a Replicated database, so its nodes are made by hand.
    const std::string path = "/clickhouse/databases/" + name;
    const std::string id = ":9000:9baf19ff-b2e5-4bbc-8c69-8f4c86b0ee27";
    Put(*live_, path, "DatabaseReplicated");
    for (const char* child : {"/log", "/counter", "/metadata"}) Put(*live_, path + child);
    for (const char* child : {"/max_log_ptr", "/logs_to_keep"}) Put(*live_, path + child, "1");
    const std::string dead = fmt::format("{0}/replicas/{1}|{1}", path, name);
    Put(*live_, dead, "dead" + id);
    Put(*live_, dead + "/log_ptr", "1");
    Put(*live_, path + "/replicas/s|live", "live" + id);
    PutEphemeral(*live_, path + "/replicas/s|live/active");
    const std::string text = Exits(1, {"--gone-host", "dead"}, "zkch-orphans");
    // SYSTEM DROP DATABASE REPLICA with a path would not tell the other replicas.
    EXPECT_THAT(text, Not(HasSubstr("SYSTEM DROP")));
    constexpr std::string_view kLead = "  zkch";
    const size_t start = text.find(kLead) + kLead.size();
    const RunResult run =
        RunProgram({"bash", "-c",
                    fmt::format("{}{} --apply --journal {}", ShellQuote(ProgramPath("zkch")),
                                text.substr(start, text.find('\n', start) - start),
                                ShellQuote(TempDir() / "journal"))});
    EXPECT_EQ(run.exit_code, 0) << run;
    EXPECT_THAT(Must(live_->ListOne(path + "/replicas")), ElementsAre("s|live"));
  }
}

TEST_F(ModernServerTest, KnowsTheStatementsThatUndoNames) {
  for (const char* sql : {"SYSTEM RESTORE REPLICA db.t", "SYSTEM RESTORE DATABASE REPLICA db"}) {
    EXPECT_THAT(Must(chdb_.Query(fmt::format("EXPLAIN AST {}", sql))), HasSubstr("SYSTEM"));
  }
}

}  // namespace
}  // namespace zkch::test
