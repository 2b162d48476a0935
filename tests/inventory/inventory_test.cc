#include <fmt/format.h>

#include <filesystem>

#include "doctor/patient.h"
#include "support/chdb.h"
#include "support/clickhouse.h"
#include "support/refusals.h"
#include "zkch/zkch.h"

namespace zkch::test {
namespace {

namespace fs = std::filesystem;
using enum InventoryItem::State;

constexpr auto kBad = absl::StatusCode::kInvalidArgument;
constexpr const char* kUuid = "6fbef92e-b8d8-42ac-9bcd-750a5f633a91";

// ch1 is alive through db.live, and its replica of db.orders is inactive.
class ClaimsTest : public Patient {
 protected:
  ClaimsTest() {
    AddTable(tree_, "/t/live", {{"r1", "ch1", true}});
    AddTable(tree_, table_, {{"r1", "ch1", false}, {"r2", "ch2", true}});
    Wait(absl::Hours(1));
  }

  CheckOptions With(std::vector<InventoryItem> items, const std::string& host = "ch1") {
    items.push_back({kAttached, "db", "live", "", "/t/live", "r1"});
    CheckOptions options{.include_owned = true};
    options.evidence.inventories = {
        {{host}, {"file", absl::ToUnixMillis(tree_.Now()), std::move(items)}}};
    return options;
  }

  std::string_view VerdictOn(const std::string& path, const CheckOptions& options) {
    const Report report = FindOrphans(Must(Scan(tree_)), options);
    const auto found = std::ranges::find(report.findings, path, &Finding::path);
    return found == report.findings.end() ? "none" : ToString(*found->verdict);
  }
};

TEST_F(ClaimsTest, AnyPlausibleMatchClaims) {
  Put(tree_, r1_ + "/creator_info", fmt::format("{0}|{0}", kUuid));
  EXPECT_EQ(VerdictOn(r1_, With({})), "orphan");
  for (const InventoryItem& item : std::vector<InventoryItem>{
           {kDetached, "db", "orders"},
           {kDetached, " db", "orders "},
           {kDropped, "other", "renamed", kUuid},
           {kDetached, "other", "renamed", "", "/{layer}/orders/", "{replica}"},
           {kDetached, "other", "orders", "", "aux:/t/{table}"},
           {kDetached, "other", "renamed", "", "/orders"},
           {kDetached, "other", "renamed", "", "/chroot/t/orders"}}) {
    EXPECT_EQ(VerdictOn(r1_, With({item})), "owned") << item.path;
  }
  EXPECT_EQ(VerdictOn(r1_, With({{kDetached, "db", "orders2", "", "/t/orders2"}})), "orphan");
  EXPECT_EQ(VerdictOn(r1_, With({{kDetached, "db", "x", "11111111-b8d8-42ac-9bcd-750a5f633a91",
                                  "/{uuid}/{shard}"}})),
            "orphan");
  CheckOptions quiet = With({{kDetached, "db", "orders"}});
  quiet.include_owned = false;
  EXPECT_EQ(VerdictOn(r1_, quiet), "none");
}

TEST_F(ClaimsTest, ATableInUseDoesNotClaimItsPredecessor) {
  AddTable(tree_, "/new/orders", {{"r1", "ch1", true}});
  const InventoryItem current{kAttached, "db", "orders", "", "/new/orders", "r1"};
  EXPECT_EQ(VerdictOn(r1_, With({current})), "orphan");
  EXPECT_EQ(VerdictOn(r1_, With({current, {kDropped, "db", "orders"}})), "owned");
}

TEST_F(ClaimsTest, SaysNothingOfLaterReplicasOtherServersOrUnlistedDatabases) {
  CheckOptions options = With({});
  Inventory& inventory = options.evidence.inventories[0].inventory;
  inventory.databases = {{"default"}};
  EXPECT_EQ(VerdictOn(r1_, options), "suspect");
  inventory.databases = {{"db"}};
  EXPECT_EQ(VerdictOn(r1_, options), "orphan");
  Wait(absl::Seconds(1));
  AddTable(tree_, "/t/later", {{"r1", "ch1", false}});
  EXPECT_EQ(VerdictOn("/t/later", options), "suspect");
  AddTable(tree_, "/t/foreign", {{"r3", "ch3", false}});
  AddTable(tree_, "/t/unborn", {{"r1", "", false}});
  EXPECT_EQ(VerdictOn("/t/foreign", With({})), "suspect");
  EXPECT_EQ(VerdictOn("/t/unborn", With({})), "suspect");
  EXPECT_EQ(VerdictOn("/t/unborn", With({{kAttached, "db", "u", "", "/t/unborn", "r1"}})), "owned");
}

TEST_F(ClaimsTest, ASharedServerUuidClearsNothing) {
  AddTable(tree_, "/t/cloned", {{"r3", "ch3", false}});
  AddTable(tree_, "/t/unborn", {{"r1", "", false}});
  for (const char* replica :
       {"/t/live/replicas/r1", "/t/cloned/replicas/r3", "/t/unborn/replicas/r1"}) {
    Put(tree_, ChildPath(replica, "creator_info"), fmt::format("{0}|{0}", kUuid));
  }
  CheckOptions options = With({});
  EXPECT_EQ(VerdictOn("/t/cloned", options), "suspect");
  EXPECT_EQ(VerdictOn("/t/unborn", options), "suspect");
  options.evidence.aliases = {{{"ch1"}, {"ch3"}}};
  EXPECT_EQ(VerdictOn("/t/cloned", options), "orphan");
}

TEST_F(ClaimsTest, APeersActiveReplicaDoesNotUseUpAClaim) {
  // ch2 runs with the UUID that created ch1's replica.
  Put(tree_, r1_ + "/creator_info", fmt::format("{0}|{0}", kUuid));
  Put(tree_, table_ + "/replicas/r2/is_active", fmt::format("UUID_'{}'", kUuid));
  Wait(absl::Hours(1));
  EXPECT_EQ(VerdictOn(r1_, With({{kAttached, "db", "orders", "", table_, "{replica}"}})), "owned");
}

TEST_F(ClaimsTest, ACreatorsUuidDoesNotMakeAClaimAContradiction) {
  AddTable(tree_, "/t/dead", {{"r3", "ch3", false}});
  AddTable(tree_, "/t/unborn", {{"r1", "", false}});
  for (const char* replica : {"/t/dead/replicas/r3", "/t/unborn/replicas/r1"}) {
    Put(tree_, ChildPath(replica, "creator_info"), fmt::format("{0}|{0}", kUuid));
  }
  CheckOptions options = With({{kAttached, "db", "unborn", "", "/t/unborn", "{replica}"}});
  options.evidence.gone_hosts = {{"ch3"}};
  EXPECT_EQ(VerdictOn("/t/dead", options), "orphan");
  EXPECT_EQ(VerdictOn("/t/unborn", options), "owned");
}

TEST_F(ClaimsTest, APathThatOnlyEndsAlikeDoesNotExcuseAnotherServersInventory) {
  AddTable(tree_, "/old/t/live", {{"r1", "ch3", false}});
  EXPECT_THAT(CheckInventories(Must(Scan(tree_)), With({}, "ch3")),
              FailsWith(kBad, "/t/live/replicas/r1"));
}

TEST_F(ClaimsTest, ADetachedTableWithoutAPathMayBeItUnderANewName) {
  const CheckOptions options =
      With({{kDetached, "db", "renamed", "11111111-b8d8-42ac-9bcd-750a5f633a91"}});
  EXPECT_EQ(VerdictOn(r1_, options), "suspect");
  Put(tree_, r1_ + "/creator_info", fmt::format("{0}|{0}", kUuid));
  EXPECT_EQ(VerdictOn(r1_, options), "orphan");
}

TEST_F(ClaimsTest, OneThatLacksAnActiveReplicaIsAnErrorAndClearsNothing) {
  AddTable(tree_, "/t/fresh", {{"r1", "ch1", true}});
  EXPECT_THAT(CheckInventories(Must(Scan(tree_)), With({})),
              FailsWith(kBad, "stale, or another server's"));
  EXPECT_THAT(MakePlan(tree_, {.check = With({})}), FailsWith(kBad, "/t/fresh/replicas/r1"));
  EXPECT_EQ(VerdictOn(r1_, With({})), "suspect");
}

TEST_F(ClaimsTest, AClaimContradictsGoneAndAnAbsenceClearsALiveOwner) {
  Request request{.repair = Repair::kDropReplica, .targets = {r1_}};
  EXPECT_THAT(Must(MakePlan(tree_, request)), RefusesWith("owner-alive"));
  request.check = With({{kDetached, "db", "orders"}});
  request.waivers = {{Risk::kOwnerAlive}};
  EXPECT_THAT(Must(MakePlan(tree_, request)), RefusesWith("claimed"));
  request.check.evidence.gone_replicas = {"r1"};
  request.check.paths = {table_};
  EXPECT_THAT(FindOrphans(Must(Scan(tree_)), request.check).contradictions, SizeIs(1));

  const TempDir files;
  const Plan saved = Must(PlanFromJson(PlanToJson(Must(MakePlan(tree_, {.check = With({})})))));
  Must(Apply(tree_, saved, {.journal = files / "journal"}).status);
  EXPECT_FALSE(Exists(tree_, r1_));
}

TEST_F(ClaimsTest, AnAttachedTableWithoutAReplicaIsMissingInKeeper) {
  const InventoryItem orders{kAttached, "db", "orders", "", "/{shard}/orders", "r1"};
  const CheckOptions options = With({orders,
                                     {kDetached, "db", "a", "", "/t/a", "r1"},
                                     {kAttached, "db", "b", "", "aux:/t/b", "r1"}});
  EXPECT_THAT(OfKind(Examine(tree_, options), "missing-in-keeper"), IsEmpty());
  RemoveAll(tree_, r1_);
  const Finding finding = TheOnly(Examine(tree_, options), "missing-in-keeper");
  EXPECT_EQ(finding.path, r1_);
  EXPECT_THAT(finding.remedy, Contains("SYSTEM RESTORE REPLICA db.orders"));
}

Names Described(const Inventory& inventory) {
  Names items;
  for (const InventoryItem& item : inventory.items) {
    if (item.table.empty()) continue;
    items.push_back(
        fmt::format("{} {}.{} {}", ToString(item.state), item.database, item.table, item.path));
  }
  return items;
}

TEST(InventoryFormsTest, ReadsAServersDiskAndItsAnswerInEveryFormat) {
  LiveTree tree;
  Chdb chdb({.zookeeper = tree.server(), .root = tree.chroot()});
  Must(chdb.Query("CREATE DATABASE `my db`"));
  for (const std::string name : {"`a,\"b\\t`", "parked", "leaving"}) {
    Must(
        chdb.Query(fmt::format("CREATE TABLE `my db`.{} (id UInt32) ENGINE = "
                               "ReplicatedMergeTree('/t/{}', 'r1') ORDER BY id",
                               name, name.size())));
  }
  Must(chdb.Query("CREATE TABLE `my db`.plain (id UInt32) ENGINE = MergeTree ORDER BY id"));
  Must(chdb.Query("CREATE VIEW `my db`.v AS SELECT 1"));
  Must(chdb.Query("DETACH TABLE `my db`.parked PERMANENTLY"));
  Must(
      chdb.Query("DROP TABLE `my db`.leaving SETTINGS "
                 "database_atomic_wait_for_drop_and_detach_synchronously = 0"));
  EXPECT_THAT(Described(Must(LoadInventory(chdb.data_dir()))),
              UnorderedElementsAre("attached my db.a,\"b\t /t/8", "detached my db.parked /t/6",
                                   "dropped my db.leaving /t/7"));

  // chDB cannot read system.detached_tables, so a table of the same columns stands in for it.
  Must(
      chdb.Query("CREATE TABLE `my db`.detached ENGINE = Memory AS SELECT 'my db' AS database, "
                 "'parked' AS table, generateUUIDv4() AS uuid"));
  EXPECT_EQ(Must(chdb.Query("SELECT count() FROM system.columns WHERE database = 'system' AND "
                            "table = 'detached_tables' "
                            "AND name IN ('database', 'table', 'uuid')")),
            "3\n");
  std::string query = Tool("zkch", {"inventory-sql"}).out;
  query.replace(query.find("system.detached_tables"), 22, "`my db`.detached");
  const TempDir files;
  for (const char* format : {"JSONEachRow", "TSVWithNames", "CSVWithNames"}) {
    const std::string text = Must(chdb.Query(query, format));
    std::string saved = "\xEF\xBB\xBF";
    for (const char c : text) saved += c == '\n' ? "\r\n" : std::string(1, c);
    for (const std::string& bytes : {text, saved}) {
      WriteText(files / "inventory", bytes);
      const Inventory inventory = Must(LoadInventory(files / "inventory"));
      EXPECT_THAT(Described(inventory),
                  ElementsAre("attached my db.a,\"b\t /t/8", "detached my db.parked ",
                              "dropped my db.leaving "))
          << format;
      EXPECT_THAT(*inventory.databases, Contains("my db"));
    }
    for (size_t size = 0; size + 1 < text.size(); ++size) {
      WriteText(files / "inventory", text.substr(0, size));
      ASSERT_THAT(LoadInventory(files / "inventory"), FailsWith(kBad, "inventory"))
          << format << size;
    }
    const size_t second = text.find('\n') + 1;
    WriteText(files / "inventory",
              text.substr(0, second) + text.substr(text.find('\n', second) + 1));
    EXPECT_THAT(LoadInventory(files / "inventory"), FailsWith(kBad, "says that it has"));
  }
}

TEST(InventoryFormsTest, ADamagedDirectoryIsAnErrorAndNotAnEmptyServer) {
  const TempDir files;
  EXPECT_THAT(LoadInventory(files.path()), FailsWith(kBad, "no metadata/"));
  fs::create_directory(files / "metadata");
  EXPECT_THAT(LoadInventory(files.path()), FailsWith(kBad, "holds no database"));
  fs::copy(DataPath("trees/ch26-damaged.host1"), files.path(), fs::copy_options::recursive);
  const std::string file = files / "metadata/shop/orders.sql";
  const std::string sql = ReadText(file);
  for (size_t size = 0; size <= sql.find("'{replica}')") + 11; ++size) {
    WriteText(file, sql.substr(0, size));
    ASSERT_THAT(LoadInventory(files.path()), FailsWith(kBad, "orders.sql")) << sql.substr(0, size);
  }
  WriteText(file, sql);
  Must(LoadInventory(files.path()));
  fs::remove_all(files / "metadata_dropped");
  EXPECT_THAT(LoadInventory(files.path()), FailsWith(kBad, "without metadata_dropped/"));
  const std::string database = ReadText(files / "metadata/shop.sql");
  WriteText(files / "metadata/shop.sql", database + " SETTINGS disk = 'other'");
  EXPECT_THAT(LoadInventory(files.path()), FailsWith(kBad, "another disk"));
  WriteText(files / "metadata/shop.sql", database);
  fs::remove_all(files / "metadata/shop");
  EXPECT_THAT(LoadInventory(files.path()), FailsWith(kBad, "tables of a database are not there"));
  fs::create_symlink(DataPath("trees/ch26-damaged.host1/metadata/shop"), files / "metadata/shop");
  EXPECT_THAT(LoadInventory(files.path()), FailsWith(kBad, "is a link"));
}

TEST(InventoryFormsTest, TellsADetachedTableFromALeftoverOnARealServer) {
  LiveTree tree;
  ClickHouseCluster cluster({.zookeeper = tree.server(), .root = tree.chroot(), .servers = 1});
  ClickHouseServer& server = cluster.server(0);
  for (const std::string name : {"live", "parked", "forgotten"}) {
    Must(server.Query(fmt::format(
        "CREATE TABLE {0} (id UInt32) ENGINE = ReplicatedMergeTree('/t/{0}', 'r1') ORDER BY id",
        name)));
    WaitUntil([&] { return Exists(*tree, "/t/" + name + "/replicas/r1/is_active"); }, "activation");
    if (name != "live") Must(server.Query("DETACH TABLE " + name));
  }
  // File times come from a coarser clock than the server's.
  fs::remove(server.data_dir() + "/metadata/default/forgotten.sql");
  fs::last_write_time(server.data_dir() + "/metadata/default",
                      fs::file_time_type::clock::now() + std::chrono::seconds(1));
  const RunResult run = Tool("zkch", {"clean", "--apply", "--server", tree.address(), "--inventory",
                                      server.host() + "=" + server.data_dir()});
  EXPECT_EQ(run.exit_code, 0) << run;
  EXPECT_THAT(Must(tree->ListOne("/t")), ElementsAre("live", "parked"));
  Must(server.Query("ATTACH TABLE parked"));

  const Names doctor{"doctor", "--server", tree.address(), "--inventory",
                     server.host() + "=" + server.data_dir()};
  EXPECT_THAT(Tool("zkch", doctor).out, Not(HasSubstr("missing-in-keeper")));
  Must(server.Query("DETACH TABLE parked"));
  RemoveAll(*tree, "/t/parked");
  EXPECT_THAT(Tool("zkch", doctor).out, HasSubstr("missing-in-keeper /t/parked/replicas/r1"));
}

}  // namespace
}  // namespace zkch::test
