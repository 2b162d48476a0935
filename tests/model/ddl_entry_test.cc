#include "zkch/model/ddl_entry.h"

#include "model/parsing.h"
#include "zkch/model/database.h"

namespace zkch::test {
namespace {

std::string TaskText(int version, const std::string& tail = "") {
  return "version: " + std::to_string(version) +
         "\nquery: ALTER TABLE t DELETE WHERE tag = \\'x\\'\nhosts: ['ch%2D1:9000','ch%2D2:9000']\n"
         "initiator: ch%2D1:9000\nsettings: a = 1, b = 'x,\\'y'\n"
         "tracing: 00000000-0000-0000-0000-000000000000\n7\n\n1\ninitial_query_id: job-17\n" +
         tail;
}

TEST(DdlEntry, Version5) {
  const DdlEntry entry = Understood(ParseDdlEntry, TaskText(5));
  EXPECT_EQ(entry.query, "ALTER TABLE t DELETE WHERE tag = 'x'");
  EXPECT_THAT(entry.hosts, ElementsAre("ch%2D1:9000", "ch%2D2:9000"));
  EXPECT_EQ(entry.initiator, "ch%2D1:9000");
  EXPECT_EQ(entry.settings, "a = 1, b = 'x,\\'y'");
  EXPECT_EQ(entry.tracing.span_id, 7U);
  EXPECT_EQ(entry.initial_query_id, "job-17");
}

TEST(DdlEntry, Version8) {
  const DdlEntry entry =
      Understood(ParseDdlEntry, TaskText(8,
                                         "is_backup_restore: 1\nparent: -\ninitiator_user: ann\n"
                                         "initiator_roles: ['ops']\n"));
  EXPECT_TRUE(entry.is_backup_restore);
  EXPECT_EQ(entry.parent_table_uuid, "");
  EXPECT_EQ(entry.initiator_user, "ann");
  EXPECT_THAT(entry.initiator_roles, ElementsAre("ops"));
}

TEST(DdlEntry, HostsAndInitiatorMayBeLeftOut) {
  EXPECT_EQ(Understood(ParseDdlEntry, "version: 1\nquery: \nhosts: []\ninitiator: \n"), DdlEntry());
  EXPECT_THAT(Understood(ParseDdlEntry, "version: 2\nquery: q\ninitiator: \n").hosts, IsEmpty());
  EXPECT_EQ(RoundTrip(ParseDdlEntry, "version: 1\nquery: \\x41'\nhosts: []\n").query, "A'");
  EXPECT_THAT(ParseDdlEntry("version: 1\nquery: q\n"), IsBadInput("hosts: "));
}

TEST(DdlEntry, KeepsWhatItDoesNotKnow) {
  const DdlEntry newer = RoundTrip(ParseDdlEntry, TaskText(9, "?"));
  EXPECT_EQ(newer.not_understood, TaskText(9, "?"));
  EXPECT_THAT(newer.hosts, SizeIs(2));
  EXPECT_EQ(RoundTrip(ParseDdlEntry, TaskText(5, "x: 1\n")).not_understood, "x: 1\n");
  const DdlEntry twice = RoundTrip(ParseDdlEntry, TaskText(5, "hosts: []\n"));
  EXPECT_EQ(twice.not_understood, "hosts: []\n");
  EXPECT_THAT(twice.hosts, SizeIs(2));
}

TEST(DdlEntry, RefusalsNeverQuoteTheQuery) {
  EXPECT_THAT(ParseDdlEntry(TaskText(3)), IsBadInput("version 3"));
  EXPECT_THAT(ParseDdlEntry(TaskText(6)), IsBadInput("is_backup_restore"));
  const std::string text = TaskText(5);
  for (size_t size = 0; size < text.size(); ++size) {
    const absl::Status status = ParseDdlEntry(text.substr(0, size)).status();
    EXPECT_THAT(status, IsBadInput("bad DDL entry"));
    EXPECT_THAT(status.ToString(), Not(HasSubstr("ALTER")));
  }
}

TEST(DdlStatus, CodeAndMessage) {
  EXPECT_EQ(Understood(ParseDdlStatus, "0\n"), DdlStatus());
  EXPECT_EQ(Understood(ParseDdlStatus, "60\nNo table \\'t\\'"), (DdlStatus{60, "No table 't'"}));
  EXPECT_EQ(RoundTrip(ParseDdlStatus, "0\n\nmore").not_understood, "\nmore");
  EXPECT_THAT(ParseDdlStatus(""), IsBadInput("number"));
  EXPECT_THAT(ParseDdlStatus("0"), IsBadInput("at the end"));
}

TEST(Database, ReplicaNames) {
  EXPECT_EQ(RoundTrip(ParseDatabaseReplicaName, "01|r2"), (DatabaseReplicaName{"01", "r2"}));
  for (const char* name : {"", "r1", "|r", "s|", "a|b|c", "a/b|c"}) {
    EXPECT_THAT(ParseDatabaseReplicaName(name), IsBadInput("SHARD|REPLICA")) << name;
  }
}

TEST(Database, ReplicaIds) {
  const std::string uuid = "5f0c2a1e-7b3d-4c55-9a10-0e6d8b2f4a77";
  EXPECT_EQ(Understood(ParseDatabaseReplicaId, "ch%2D1:9000:" + uuid),
            (DatabaseReplicaId{"ch-1", 9000, uuid}));
  EXPECT_TRUE(Understood(ParseDatabaseReplicaId, "DROPPED").dropped);
  EXPECT_THAT(ParseDatabaseReplicaId("ch:9000:x"), IsBadInput("UUID"));
}

}  // namespace
}  // namespace zkch::test
