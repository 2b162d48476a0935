// What `zkch schema HOST` prints, run on that server after it has lost its disk.
#include "modern/drill.h"
#include "support/replicated_database.h"
#include "zkch/sql/statement.h"

namespace zkch::test {
namespace {

class Reinstall : public DrillTest {
 protected:
  Reinstall() : DrillTest(2) {}

  void RunScript(size_t index, const std::string& script) {
    for (const Statement& statement : Must(SummarizeScript(script)))
      Sql(index, statement.masked_sql);
  }
};

TEST_F(Reinstall, AHostsScriptRemakesItsReplicas) {
  const std::string uuid = "5c1f0a52-7d0e-4b57-9a3e-0f6f6c1d2e3a";
  cluster_.QueryAll(CreateQuery("plain"));
  cluster_.QueryAll(CreateTableEntry("shop.by_uuid", uuid, "(id UInt32)", "ORDER BY id"));
  Sql(1, "RENAME TABLE shop.by_uuid TO shop.`its own name`");
  Sql(1, "SYSTEM RESTART REPLICA shop.`its own name`");
  AwaitResult(1, "SELECT max(is_readonly) FROM system.replicas", "0");
  const std::string query =
      "SELECT database, table, zookeeper_path, replica_name, is_readonly, uuid = '" + uuid +
      "' FROM system.replicas ORDER BY table";
  const std::string before = Sql(1, query);
  server(1).Wipe();
  const std::string script = Zkch(0, {"schema", server(1).host()});
  Change({"drop-host", server(1).host()});
  server(1).Start();
  RunScript(1, script);
  AwaitResult(1, query, before);
  Zkch(2, {"schema", server(1).host(), "--replica", "other"});
}

TEST_F(Reinstall, AReplicatedDatabasesOwnDefinitionIsUsed) {
  ReplicatedDatabase app(cluster_, "app");
  const std::string path = app.CreateTable(
      "events", "(id UInt32)", "ORDER BY id SETTINGS parts_to_throw_insert = 777 COMMENT 'kept'");
  server(1).Wipe();
  const std::string script = Zkch(0, {"schema", server(1).host()});
  EXPECT_THAT(Must(SummarizeScript(script)), SizeIs(1)) << "the database brings its tables";
  EXPECT_THAT(script, HasSubstr("CREATE DATABASE `app` ENGINE = Replicated('" + app.path() +
                                "', '01', 'r2');"));
  Change({"drop-host", server(1).host()});
  server(1).Start();
  Sql(1, "CREATE DATABASE app");
  RunScript(1, Zkch(0, {"schema", "app.events"}));
  EXPECT_THAT(Sql(1, "SHOW CREATE TABLE app.events"), AllOf(HasSubstr("777"), HasSubstr("kept")));
  EXPECT_TRUE(Exists(tree(), path + "/replicas/r2"));
}

}  // namespace
}  // namespace zkch::test
