#include "zkch/model/log_entry.h"

#include "model/parsing.h"

namespace zkch::test {
namespace {

std::string EntryText(const std::string& body, int version = 4) {
  return "format version: " + std::to_string(version) +
         "\ncreate_time: 2025-03-01 12:00:05\nsource replica: r1\nblock_id: \n" + body;
}

LogEntry EntryWith(const std::string& body, int version = 4) {
  return Understood(ParseLogEntry, EntryText(body, version));
}

LogEntry ReplaceEntry(const std::string& range) {
  return EntryWith("REPLACE_RANGE\ndrop_range_name: " + range +
                   "\nfrom_database: a\\'b\nfrom_table: t\nsource_parts: ['p_1_1_0']\n"
                   "new_parts: ['p_8_8_0']\npart_checksums: ['AB']\ncolumns_version: -1\n");
}

std::vector<std::string> VirtualNames(const LogEntry& entry) {
  std::vector<std::string> names;
  for (const PartName& part : VirtualParts(entry, PartNameFormat::kV1)) {
    names.push_back(ToString(part));
  }
  return names;
}

std::string DroppedName(const LogEntry& entry) {
  const std::optional<PartName> range = DropRange(entry, PartNameFormat::kV1);
  return range ? ToString(*range) : "nothing";
}

TEST(LogEntry, MergeWithEveryOption) {
  const LogEntry entry = EntryWith(
      "merge\np_0_0_0\np_1_4_1\ninto\np_0_4_2\ndeduplicate: 1\nmerge_type: 2\n"
      "into_uuid: 5f0c2a1e-7b3d-4c55-9a10-0e6d8b2f4a77\ndeduplicate_by_columns: 'id','a,\\'b'\n"
      "cleanup: 1\napply_patches: 1\npatch-ab-p_5_5_0_4\npart_type: Compact\n"
      "storage_type: Packed\n",
      6);
  EXPECT_EQ(entry.type, LogEntryType::kMerge);
  EXPECT_EQ(entry.create_time, "2025-03-01 12:00:05");
  EXPECT_EQ(entry.source_replica, "r1");
  EXPECT_THAT(entry.source_parts, ElementsAre("p_0_0_0", "p_1_4_1"));
  EXPECT_THAT(entry.deduplicate_by_columns, ElementsAre("id", "a,'b"));
  EXPECT_THAT(entry.patch_parts, ElementsAre("patch-ab-p_5_5_0_4"));
  EXPECT_EQ(entry.merge_type, 2);
  EXPECT_EQ(entry.storage_type, "Packed");
  EXPECT_THAT(VirtualNames(entry), ElementsAre("p_0_4_2"));
  EXPECT_EQ(DroppedName(entry), "nothing");
}

TEST(LogEntry, OtherTypesAndVersions) {
  EXPECT_EQ(Understood(ParseLogEntry, "format version: 1\nsource replica: \nget\np_1_1_0\n").type,
            LogEntryType::kGet);
  EXPECT_EQ(EntryWith("log_entry_id: x\nget\np_1_1_0\nquorum: 2\n", 7).quorum, 2);
  EXPECT_EQ(EntryWith("merge\np_1_1_0\ninto\np_1_1_1\n", 3).new_part, "p_1_1_1");
  EXPECT_EQ(EntryWith("attach\np_1_1_0\npart_checksum: AB\n").part_checksum, "AB");
  EXPECT_EQ(EntryWith("attach\ndetached\np_1_1_0\ninto\np_2_2_0\n", 3).new_part, "p_2_2_0");
  EXPECT_EQ(EntryWith("mutate\np_1_1_0\nto\np_1_1_0_2\nalter_version\n3\n").alter_version, 3);
  EXPECT_EQ(EntryWith("clear_column\na\\tb\nfrom\np_0_9_999999999\n").cleared_name, "a\tb");
  EXPECT_EQ(EntryWith("clear_index\ni\nfrom\np_0_9_999999999\n").type, LogEntryType::kClearIndex);
  EXPECT_THAT(VirtualNames(EntryWith("sync_pinned_part_uuids\n\n")), IsEmpty());
  EXPECT_THAT(VirtualNames(EntryWith("clone_part_from_shard\np_1_1_0\nsource_shard: /s\n")),
              IsEmpty());
}

TEST(LogEntry, AlterPayloadsAreReadByCount) {
  const LogEntry entry = EntryWith(
      "alter\nalter_version\n1\nhave_mutation\n1\ncolumns_str_size:\n10\nquorum: 1\n\n"
      "metadata_str_size:\n0\n\n");
  EXPECT_EQ(entry.columns, "quorum: 1\n");
  EXPECT_EQ(entry.quorum, 0);
  EXPECT_THAT(VirtualNames(entry), IsEmpty());
}

TEST(LogEntry, OnlyADroppedRangeIsVirtual) {
  const LogEntry range = EntryWith("detach\np_0_9_999999999\n");
  EXPECT_THAT(VirtualNames(range), ElementsAre("p_0_9_999999999"));
  EXPECT_EQ(DroppedName(range), "p_0_9_999999999");
  const LogEntry part = EntryWith("drop\np_3_3_0\n");
  EXPECT_THAT(VirtualNames(part), IsEmpty());
  EXPECT_EQ(DroppedName(part), "p_3_3_0");
}

TEST(LogEntry, ReplacingOneBlockDropsNothing) {
  const LogEntry replace = ReplaceEntry("p_0_7_4294967295");
  EXPECT_EQ(replace.from_database, "a'b");
  EXPECT_THAT(VirtualNames(replace), ElementsAre("p_8_8_0", "p_0_7_4294967295"));
  EXPECT_EQ(DroppedName(replace), "p_0_7_4294967295");
  const LogEntry attach = ReplaceEntry("p_0_0_999999999");
  EXPECT_THAT(VirtualNames(attach), ElementsAre("p_8_8_0"));
  EXPECT_EQ(DroppedName(attach), "nothing");
}

TEST(LogEntry, ReportsPartNamesOfAnotherFormat) {
  const LogEntry entry = EntryWith("get\np_1_1_0\n");
  EXPECT_TRUE(CheckPartNames(entry, PartNameFormat::kV1).ok());
  EXPECT_THAT(CheckPartNames(entry, PartNameFormat::kV0), IsBadInput("p_1_1_0"));
  EXPECT_THAT(CheckPartNames(ReplaceEntry("junk"), PartNameFormat::kV1), IsBadInput("junk"));
}

TEST(LogEntry, KeepsWhatItDoesNotKnow) {
  const LogEntry type = RoundTrip(ParseLogEntry, EntryText("split\np_1_1_0\n"));
  EXPECT_EQ(type.type, LogEntryType::kUnknown);
  EXPECT_EQ(type.not_understood, "split\np_1_1_0\n");

  const LogEntry fields =
      RoundTrip(ParseLogEntry, EntryText("a: 1\nget\np_1_1_0\nb: 2\nquorum: 2\n"));
  EXPECT_EQ(fields.not_understood, "a: 1\nb: 2\n");
  EXPECT_EQ(fields.quorum, 2);

  const std::string text = EntryText("log_entry_id: \nget\np_1_1_0\n", 8);
  const LogEntry newer = RoundTrip(ParseLogEntry, text);
  EXPECT_EQ(newer.not_understood, text);
  EXPECT_EQ(newer.new_part, "p_1_1_0");
  EXPECT_EQ(RoundTrip(ParseLogEntry, EntryText("log_entry_id: \nmerge\n2 parts\n", 8)).type,
            LogEntryType::kUnknown);
}

TEST(LogEntry, AnUnusualOrderLastsUntilAnEdit) {
  const std::string merge = "merge\np_1_1_0\ninto\np_1_1_1\ndeduplicate: 0\n";
  LogEntry entry = RoundTrip(ParseLogEntry, EntryText(merge + "cleanup: 1\nmerge_type: 2\n"));
  EXPECT_EQ(entry.not_understood, "");
  entry.merge_type = 3;
  EXPECT_EQ(ToString(entry), EntryText(merge + "merge_type: 3\ncleanup: 1\n"));
}

TEST(LogEntry, NamesTheCauseOfARefusal) {
  EXPECT_THAT(ParseLogEntry(""), IsBadInput("expected \"format version: \""));
  EXPECT_THAT(ParseLogEntry("format version: 0\n"), IsBadInput("below 1"));
  EXPECT_THAT(ParseLogEntry(EntryText("get\np_1_1")), IsBadInput("at the end of the value"));
  EXPECT_THAT(ParseLogEntry(EntryText("get\np_1_1_0\nquorum: x\n")), IsBadInput("on line 7"));
  EXPECT_THAT(ParseLogEntry(EntryText("alter\nalter_version\n1\nhave_mutation\n0\n"
                                      "columns_str_size:\n18446744073709551615\nx")),
              IsBadInput("more bytes"));
}

TEST(LogEntry, TypeNames) {
  for (int i = 0; i < static_cast<int>(LogEntryType::kUnknown); ++i) {
    const auto type = static_cast<LogEntryType>(i);
    EXPECT_EQ(Must(ParseLogEntryType(TypeName(type))), type);
  }
  EXPECT_EQ(Must(ParseLogEntryType("GET_PART")), LogEntryType::kGet);
  EXPECT_EQ(Must(ParseLogEntryType("DROP_PART")), LogEntryType::kDrop);
  EXPECT_THAT(ParseLogEntryType("fetch"), IsBadInput("the types are get, attach"));
}

}  // namespace
}  // namespace zkch::test
