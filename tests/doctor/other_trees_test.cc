// S3Queue, Kafka, KeeperMap, backups and refreshable views: captures of 26.7, and trees with the
// server UUIDs that those lack.
#include <filesystem>

#include "check/tree_owners.h"
#include "doctor/patient.h"
#include "zkch/cluster/usage.h"
#include "zkch/config/inventory.h"
#include "zkch/keeper/dump.h"
#include "zkch/report/html.h"
#include "zkch/report/metrics.h"
#include "zkch/report/node.h"

namespace zkch::test {
namespace {

std::unique_ptr<MemoryTree> OtherCapture(const std::string& name) {
  return Must(LoadDump(DataPath("other-trees/" + name + ".jsonl.gz")));
}

// "KIND PATH VERDICT" for each finding that has a verdict.
Names VerdictLines(const Report& report) {
  Names lines;
  for (const Finding& finding : report.findings) {
    if (!finding.verdict) continue;
    lines.push_back(
        fmt::format("{} {} {}", finding.kind, finding.path, ToString(*finding.verdict)));
  }
  return lines;
}

const CheckOptions kAnyAge{.min_age = absl::ZeroDuration(), .stuck_after = absl::ZeroDuration()};

TEST(OtherCaptures, EveryNodeFitsAndOnlyABackupIsAnOrphanWithoutEvidence) {
  size_t trees = 0;
  for (const char* name : {"streams-healthy", "streams-dead-host", "residents-healthy",
                           "residents-leftovers", "backup-killed"}) {
    const auto tree = OtherCapture(name);
    Cluster cluster = Must(Scan(*tree));
    Must(LoadDetails(*tree, {{.inspect = cluster.other_residents}}, cluster));
    EXPECT_THAT(cluster.gaps, IsEmpty()) << name;
    for (const auto& [path, inspection] : cluster.inspections) {
      ++trees;
      EXPECT_TRUE(!inspection.misfit || inspection.misfit->kind == Misfit::Kind::kEphemeral)
          << inspection.misfit->path;
    }
    for (const Finding& finding : Examine(*tree, kAnyAge).findings) {
      EXPECT_EQ(finding.verdict == Verdict::kOrphan, finding.kind == "abandoned-backup")
          << finding.path;
    }
  }
  EXPECT_EQ(trees, 17);
  EXPECT_EQ(TheOnly(Examine(*OtherCapture("backup-killed")), "abandoned-backup").verdict,
            Verdict::kSuspect);
}

TEST(OtherCaptures, EntriesWithoutAServerAreOnlyMentionedUntilTheyAreAskedAbout) {
  const auto tree = OtherCapture("streams-healthy");
  const Report report = Examine(*tree);
  EXPECT_THAT(VerdictLines(report), IsEmpty());
  EXPECT_THAT(report.unseen, Contains(HasSubstr("/clickhouse/s3queue/ordered")));
  EXPECT_THAT(VerdictLines(Examine(*tree, {.paths = {"/clickhouse/s3queue/ordered"}})),
              ElementsAre("abandoned-s3queue /clickhouse/s3queue/ordered suspect"));
}

TEST(OtherCaptures, AKilledReaderLeavesLocksAndReplicas) {
  const auto tree = OtherCapture("streams-dead-host");
  CheckOptions options = kAnyAge;
  const Report report = Examine(*tree, options);
  EXPECT_THAT(TextOf(TheOnly(report, "s3queue-stalled")), HasSubstr("3 locks taken on vm"));
  EXPECT_THAT(OfKind(Examine(*tree), "s3queue-stalled"), IsEmpty());
  ASSERT_THAT(OfKind(report, "s3queue-failed-files"), SizeIs(3));
  EXPECT_THAT(TextOf(OfKind(report, "s3queue-failed-files")[0]),
              AllOf(HasSubstr("2.csv"), HasSubstr("Code: 117"), Not(HasSubstr("Stack trace"))));

  options.evidence.gone_replicas = {"r2"};
  const std::vector<Finding> kafka = OfKind(Examine(*tree, options), "inactive-kafka-replica");
  ASSERT_THAT(kafka, SizeIs(2));
  EXPECT_EQ(kafka[0].otherwise.at(0).steps.at(0).effect, RemedyStep::Effect::kLosesData);
  EXPECT_THAT(TextOf(kafka[0]), HasSubstr("clicks/0 at 1"));
  EXPECT_EQ(kafka[1].steps.at(0).effect, RemedyStep::Effect::kChanges);

  options.evidence.gone_replicas = {"r1"};
  EXPECT_EQ(Examine(*tree, options).contradictions.at(0).code, refusal::kReplicaActive);
  options.evidence = {.gone_hosts = {{"vm"}}};
  EXPECT_EQ(Examine(*tree, options).contradictions.at(0).code, refusal::kServerAlive);
}

TEST(OtherCaptures, AreNamedByEveryView) {
  const auto tree = OtherCapture("residents-healthy");
  std::map<std::string, uint64_t> nodes;
  for (const UsageRow& row : Must(MeasureUsage(*tree)).kinds) nodes[row.name] = row.nodes;
  nodes.erase("other");
  EXPECT_EQ(nodes, (std::map<std::string, uint64_t>{{"KeeperMap", 23},
                                                    {"functions", 1},
                                                    {"named collections", 1},
                                                    {"series", 1},
                                                    {"sessions", 2},
                                                    {"workloads", 1}}));
  EXPECT_EQ(Must(MeasureUsage(*tree, {"/clickhouse/keeper_map/lonely/data"})).kinds.at(0).name,
            "KeeperMap");
  const Cluster cluster = Must(Scan(*tree));
  EXPECT_THAT(RenderMetrics({}, cluster, {}, 5),
              AllOf(HasSubstr("zkch_keeper_map_rows{path=\"/clickhouse/keeper_map/lonely\"} 2\n"),
                    HasSubstr("zkch_objects{kind=\"sessions\"} 2\n")));
  EXPECT_THAT(RenderHtml({}, cluster, Usage(), {}, nullptr), HasSubstr("1 table, 2 rows"));

  std::set<std::string> kinds;
  for (const char* name : {"residents-healthy", "streams-dead-host", "backup-killed"}) {
    for (const auto& [path, value] : ContentsOf(*OtherCapture(name))) {
      kinds.insert(DecodeNode(path, value).kind);
      EXPECT_THAT(NodeText(DecodeNode(path, value)), Not(HasSubstr("'test'")));
      if (path.ends_with("/committed")) {
        EXPECT_THAT(NodeJson(DecodeNode(path, value)), HasSubstr("\"value\": \"" + value));
      }
    }
  }
  for (const char* kind : {"s3queue-metadata", "s3queue-registry", "s3queue-file", "s3queue-lock",
                           "kafka-offset", "keeper-map-metadata", "keeper-map-entry",
                           "backup-stage", "session", "function", "named-collection", "series"}) {
    EXPECT_THAT(kinds, Contains(kind));
  }
}

class OtherTrees : public Patient {
 protected:
  static std::string Id(char digit) {
    return "00000000-0000-4000-8000-00000000000" + std::string(1, digit);
  }
  static std::string Entry(const std::string& host, char table, char server) {
    return fmt::format("1\n{}\n{}\n{}\n", host, Id(table), Id(server));
  }

  // Table `a` was created ON CLUSTER, on the servers 1 and 2; so was `b`.
  OtherTrees() {
    Put(tree_, "/q/metadata", R"({"mode":"unordered","format_name":"CSV"})");
    Put(tree_, "/q/registry", Entry("ch-1", 'a', '1') + "," + Entry("ch-2", 'a', '2'));
    Put(tree_, "/q/processed/17", R"({"file_path":"a.csv"})");
    Put(tree_, "/q/processing/18", R"({"hostname":"ch-2","processor_id":"x"})");
    Put(tree_, "/m/metadata", "KeeperMap metadata format version: 1\ncolumns: c\nprimary key: k\n");
    Put(tree_, "/m/data/AWE=", "row");
    for (const char server : {'1', '2'}) Put(tree_, "/m/metadata/tables/" + Id('b') + Id(server));
    Wait(absl::Hours(2));
  }

  void Run(const std::string& host, char server) {
    PutEphemeral(tree_, "/ddl/replicas/" + HostNode(host) + "/active", Id(server));
  }
  Inventory& Give(const std::string& host, char server, const std::string& tables = "") {
    Inventory inventory{.taken_ms = absl::ToUnixMillis(tree_.Now()), .server_uuid = Id(server)};
    inventory.other_tables.emplace();
    for (const char table : tables) {
      inventory.other_tables->push_back({.database = "db", .table = {table}, .uuid = Id(table)});
    }
    return options_.evidence.inventories.emplace_back(ServerInventory{{host}, inventory}).inventory;
  }
  // A letter for each entry's verdict, and a capital for the tree's: orphan, suspect or "kept".
  std::string Verdicts(const std::string& path) {
    const Cluster cluster = Must(Scan(tree_));
    const Ownership ownership(cluster, options_);
    const TreeVerdict tree = TreeOwners(ownership).VerdictOn(*cluster.FindSharedTree(path));
    std::string letters;
    for (const UserVerdict& user : tree.users) letters += "sok"[static_cast<int>(user.verdict)];
    return letters + "SOK"[static_cast<int>(tree.verdict)];
  }
  LockVerdict::State Lock() {
    const Cluster cluster = Must(Scan(tree_));
    const Ownership ownership(cluster, options_);
    return TreeOwners(ownership).VerdictsOnLocks(cluster.s3queues.at(0)).at(0).state;
  }

  CheckOptions options_;
};

TEST_F(OtherTrees, IdleTablesOfLiveServersAreNoFindings) {
  Run("ch-1", '1');
  EXPECT_THAT(VerdictLines(Examine(tree_)), ElementsAre("abandoned-keeper-map /m/metadata/tables/" +
                                                            Id('b') + Id('2') + " suspect",
                                                        "abandoned-s3queue /q/registry suspect"));
  Run("ch-2", '2');
  EXPECT_THAT(VerdictLines(Examine(tree_)), IsEmpty());
}

TEST_F(OtherTrees, OnlyAnExactNamePassesOnGone) {
  AddTable(tree_, table_, {{"r2", "ch-2.lan"}});
  Put(tree_, r2_ + "/creator_info", Id('c') + "|" + Id('2'));
  options_.evidence.gone_hosts = {{"ch-2.lan"}};
  EXPECT_EQ(Verdicts("/q") + Verdicts("/m"), "ssSssS");
  options_.evidence.aliases = {Must(ParseHostAlias("ch-2=ch-2.lan"))};
  EXPECT_EQ(Verdicts("/q") + Verdicts("/m"), "soSssS");
  options_.evidence = {.gone_hosts = {{Id('1')}, {Id('2')}}};
  EXPECT_EQ(Verdicts("/q") + Verdicts("/m"), "ooOooO");
  const Report report = Examine(tree_, options_);
  EXPECT_THAT(report.warnings, IsEmpty());
  EXPECT_THAT(TextOf(TheOnly(report, "abandoned-keeper-map")),
              AllOf(HasSubstr("only copy of 1 row"), HasSubstr("--accept data-loss")));
  Run("elsewhere", '2');
  EXPECT_EQ(Examine(tree_, options_).contradictions.at(0).code, refusal::kServerAlive);
}

TEST_F(OtherTrees, ALikeNameOrASecondServerProtects) {
  options_.evidence.gone_hosts = {{"ch-2", 9000}};
  AddTable(tree_, "/t/own", {{"r2", "ch-2"}});
  EXPECT_EQ(Verdicts("/q"), "ssS");
  Put(tree_, "/t/own/replicas/r2/creator_info", Id('c') + "|" + Id('2'));
  EXPECT_EQ(Verdicts("/q"), "soS");
  AddTable(tree_, table_, {{"r2", "ch-2.lan"}});
  EXPECT_EQ(Verdicts("/q"), "ssS");
  options_.evidence.gone_hosts = {{"ch-2"}};
  Activate(tree_, r2_, "ch-2.lan");
  EXPECT_EQ(Verdicts("/q"), "ssS");
}

TEST_F(OtherTrees, AReaderIsASignOfLife) {
  AddTable(tree_, table_, {{"r2", "ch-2.lan"}});
  options_.evidence.gone_hosts = {{"ch-2.lan"}};
  EXPECT_THAT(Examine(tree_, options_).contradictions, IsEmpty());
  PutEphemeral(tree_, "/q/registry/5", Entry("ch-2", 'a', '2'));
  EXPECT_EQ(Examine(tree_, options_).contradictions.at(0).path, "/q/registry/5");
}

TEST_F(OtherTrees, AnInventorySpeaksForItsOwnServer) {
  Give("ch-1", '1', "ab");
  EXPECT_EQ(Verdicts("/q") + Verdicts("/m"), "ksKksK");
  Inventory& second = Give("ch-2", '2');
  EXPECT_EQ(Verdicts("/q") + Verdicts("/m"), "koKkoK");

  const Inventory whole = second;
  const auto with = [&](const auto& change) {
    change(second = whole);
    return Verdicts("/m");
  };
  EXPECT_EQ(with([](Inventory& it) { it.other_tables.reset(); }), "ksK");
  EXPECT_EQ(with([](Inventory& it) { it.taken_ms = 1; }), "ksK");
  EXPECT_EQ(with([](Inventory& it) { it.databases.emplace(); }), "ksK");
  EXPECT_EQ(with([](Inventory& it) { it.blind_spot = "denied"; }), "ksK");
  EXPECT_EQ(with([](Inventory& it) { it.server_uuid.clear(); }), "ksK");
  EXPECT_EQ(with([](Inventory& it) { it.origin = Inventory::Origin::kAskedEarlier; }), "ksK");

  second = whole;
  AddTable(tree_, table_, {{"r2", "clone"}});
  Put(tree_, r2_ + "/creator_info", Id('c') + "|" + Id('2'));
  EXPECT_EQ(Verdicts("/m"), "ksK");
  options_.evidence.gone_hosts = {{Id('1')}};
  EXPECT_EQ(Examine(tree_, options_).contradictions.at(0).code, refusal::kClaimed);
}

TEST_F(OtherTrees, AMachinesNameDoesNotTieAnEntryToAnInventory) {
  Put(tree_, "/q/registry", "0\nch-1\n" + Id('a') + "\n");
  Wait(absl::Hours(2));
  Give("ch-1", '1');
  EXPECT_EQ(Verdicts("/q"), "sS");
  EXPECT_THAT(TextOf(TheOnly(Examine(tree_, options_), "abandoned-s3queue")),
              HasSubstr("may run another server"));
}

TEST_F(OtherTrees, AnExportWithoutDefinitionsShowsNoAbsence) {
  const TempDir files;
  const auto verdicts_with = [&](const std::string& more) {
    WriteText(files / "export",
              fmt::format(R"({{"kind":"end","database":"","table":"","uuid":"","path":"",)"
                          R"("replica":"","taken":{},"total":1,"server_uuid":"{}"{}}})"
                          "\n",
                          absl::ToUnixSeconds(tree_.Now()), Id('2'), more));
    options_.evidence.inventories = {Must(LoadServerInventory("ch-2=" + files / "export"))};
    options_.evidence.inventories[0].inventory.no_detached_database = true;
    return Verdicts("/m");
  };
  EXPECT_EQ(verdicts_with(""), "ssS");
  EXPECT_EQ(verdicts_with(R"(,"definition":"")"), "soS");
}

TEST_F(OtherTrees, AnInventoryOfUnknownUuidProtectsButDisprovesNothing) {
  Give("ch-1", '1', "ab").server_uuid.clear();
  options_.evidence.gone_hosts = {{"ch-2"}};
  EXPECT_EQ(Verdicts("/q"), "kkK");
  EXPECT_THAT(Examine(tree_, options_).contradictions, IsEmpty());
}

TEST_F(OtherTrees, ADataDirectoryClaimsByUuidAndByPath) {
  Put(tree_, "/k/topics");
  Put(tree_, "/k/replicas/r1");
  Put(tree_, "/k/replicas/r2");
  const TempDir disk;
  std::filesystem::create_directories(disk.path() + "/metadata/db");
  WriteText(disk.path() + "/uuid", Id('3') + "\n");
  WriteText(
      disk.path() + "/metadata/db/m.sql",
      "ATTACH TABLE _ UUID '" + Id('d') + "' (k String) ENGINE = KeeperMap('/m') PRIMARY KEY k");
  WriteText(disk.path() + "/metadata/db/k.sql",
            "ATTACH TABLE k (n UInt8) ENGINE = Kafka('b:1', 't', 'g', 'CSV') SETTINGS "
            "kafka_keeper_path = '/{table}', kafka_replica_name = 'r1'");
  options_.evidence = {.gone_hosts = {{Id('1')}, {Id('2')}}, .gone_replicas = {"r2"}};
  options_.evidence.inventories = {Must(LoadServerInventory("ch-3=" + disk.path()))};
  EXPECT_EQ(options_.evidence.inventories[0].inventory.server_uuid, Id('3'));
  EXPECT_EQ(Verdicts("/q") + Verdicts("/m") + Verdicts("/k"), "ooOssKkoK");
  // Stating again that their servers are gone would remove nothing.
  const Report report = Examine(tree_, options_);
  ASSERT_THAT(OfKind(report, "abandoned-keeper-map"), SizeIs(2));
  EXPECT_THAT(OfKind(report, "abandoned-keeper-map")[0].otherwise, IsEmpty());
  EXPECT_THAT(TheOnly(report, "missing-in-keeper").summary, HasSubstr("no entry"));
}

TEST_F(OtherTrees, WhatIsForeignOrUnreadableLeavesNoOrphan) {
  options_.evidence.gone_hosts = {{Id('1')}, {Id('2')}};
  AddTable(tree_, "/m/nested", {{"r1", "ch-9", true}});
  Put(tree_, "/q/registry", Entry("ch-1", 'a', '1') + ",2\nnewer\n");
  const Report report = Examine(tree_, options_);
  EXPECT_THAT(VerdictLines(report),
              ElementsAre("abandoned-keeper-map /m suspect", "abandoned-s3queue /q suspect"));
  EXPECT_EQ(report.tables, 1);
  EXPECT_EQ(report.gaps.at(0).path, "/q/registry");
}

TEST_F(OtherTrees, ALockIsStaleOnceItsReaderIsGoneAndNotBecauseItRegistersAnew) {
  using enum LockVerdict::State;
  EXPECT_EQ(Lock(), kUnproven);
  options_.evidence.gone_hosts = {{"ch-2"}};
  EXPECT_EQ(Lock(), kStale);
  options_ = {};
  PutEphemeral(tree_, "/q/registry/5", Entry("ch-2", 'a', '2'));
  EXPECT_EQ(Lock(), kUnproven);
  Put(tree_, "/q/processing/18", R"({"hostname":"ch-2","processor_id":"y"})");
  EXPECT_EQ(Lock(), kInUse);
  Wait(absl::Hours(1));
  EXPECT_EQ(Lock(), kMayBeHeld);
  EXPECT_EQ(One("s3queue-stalled").severity, Severity::kInfo);
}

TEST_F(OtherTrees, ABackupLivesWhileAParticipantDoes) {
  const std::string backup = "/backups/backup-" + Id('e');
  PutEphemeral(tree_, backup + "/stage/alive|" + HostNode("ch-5"));
  Wait(absl::Hours(2));
  EXPECT_THAT(All("abandoned-backup"), IsEmpty());
  EXPECT_THAT(Examine(tree_, {.evidence = {.gone_hosts = {{"ch-5"}}}}).contradictions, SizeIs(1));
  RemoveAll(tree_, backup + "/stage/alive|" + HostNode("ch-5"));
  EXPECT_EQ(One("abandoned-backup").verdict, Verdict::kOrphan);
  Put(tree_, backup + "/notes");
  Wait(absl::Hours(2));
  EXPECT_EQ(One("abandoned-backup").verdict, Verdict::kSuspect);
}

TEST_F(OtherTrees, AFailedRefreshShowsItsMaskedError) {
  const auto set = [&](const std::string& error, int succeeded) {
    Put(tree_, "/v",
        fmt::format("format version: 1\nlast_completed_timeslot: 0\nlast_success_time: 0\n"
                    "last_attempt_time: 1700000000\nlast_attempt_replica: r1\n"
                    "last_attempt_error: {}\nlast_attempt_succeeded: {}\n"
                    "previous_attempt_error: \nattempt_number: 1\nrandomness: 7\nnewer: 1\n",
                    error, succeeded));
  };
  Put(tree_, "/v/replicas/r1");
  set(R"(Code: 279. In mysql(\'h:3306\', \'db\', \'t\', \'u\', \'hunter2\'))", 0);
  EXPECT_THAT(TextOf(One("refresh-failed")),
              AllOf(HasSubstr("Code: 279"), Not(HasSubstr("hunter2"))));
  PutEphemeral(tree_, "/v/running", "r1");
  EXPECT_THAT(All("refresh-failed"), IsEmpty());
  RemoveAll(tree_, "/v/running");
  set("", 1);
  Put(tree_, "/v/paused", "by hand");
  Wait(absl::Hours(1));
  EXPECT_THAT(All("refresh-failed"), IsEmpty());
  EXPECT_THAT(TextOf(One("refresh-paused")), HasSubstr("by hand"));
}

TEST_F(OtherTrees, AScanNeverListsProcessedFilesOrRows) {
  for (int i = 0; i < 5000; ++i) {
    Put(tree_, fmt::format("/q/processed/{:020}", i));
    Put(tree_, fmt::format("/m/data/{:020}", i));
  }
  const Cluster cluster = Must(Scan(tree_));
  EXPECT_EQ(cluster.s3queues.at(0).processed_files, 5001);
  EXPECT_EQ(cluster.keeper_maps.at(0).rows, 5001);
  EXPECT_THAT(cluster.large_nodes, IsEmpty());  // Either list would be one.
}

}  // namespace
}  // namespace zkch::test
