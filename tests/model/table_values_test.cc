#include "model/parsing.h"
#include "zkch/model/columns.h"
#include "zkch/model/mutation.h"
#include "zkch/model/part_header.h"
#include "zkch/model/quorum.h"
#include "zkch/model/replica_address.h"
#include "zkch/model/table_metadata.h"

namespace zkch::test {
namespace {

std::string MutationText(const std::string& version, const std::string& tail) {
  return "format version: " + version +
         "\ncreate time: 2025-03-01 12:01:00\nsource replica: r1\nblock numbers count: 1\n"
         "202503\t7\ncommands: DELETE WHERE s = \\'it\\\\\\'s\\'" +
         tail;
}

TEST(Mutation, AllForms) {
  const Mutation old = Understood(ParseMutation, MutationText("1", ""));
  EXPECT_EQ(old.commands, "DELETE WHERE s = 'it\\'s'");
  EXPECT_EQ(old.block_numbers.at("202503"), 7);
  EXPECT_EQ(old.alter_version, std::nullopt);
  const Mutation recent =
      Understood(ParseMutation, MutationText("2", "\nalter version: -1\nauthor: ann"));
  EXPECT_EQ(recent.alter_version, -1);
  EXPECT_EQ(recent.author, "ann");
  EXPECT_EQ(RoundTrip(ParseMutation, MutationText("1", "\nx: y")).not_understood, "\nx: y");
  EXPECT_EQ(RoundTrip(ParseMutation, MutationText("3", "")).not_understood, MutationText("3", ""));
  EXPECT_THAT(ParseMutation(MutationText("1", "\nalter ver")), IsBadInput("expected a field"));
}

TEST(Quorum, Status) {
  const std::string head =
      "version: 1\npart_name: all_3_3_0\nrequired_number_of_replicas: 2\n"
      "actual_number_of_replicas: 1\nreplicas:\n";
  const QuorumStatus status = Understood(ParseQuorumStatus, head + "r1\n");
  EXPECT_EQ(status.part_name, "all_3_3_0");
  EXPECT_EQ(status.required_replicas, 2);
  EXPECT_THAT(status.replicas, ElementsAre("r1"));
  EXPECT_THAT(ParseQuorumStatus(head), IsBadInput("at the end"));
}

TEST(Quorum, LastPartInAllForms) {
  using Part = QuorumLastPart::Part;
  EXPECT_THAT(Understood(ParseQuorumLastPart, "").parts, IsEmpty());
  EXPECT_THAT(Understood(ParseQuorumLastPart, "all_3_3_0").parts,
              ElementsAre(Part{"", "all_3_3_0"}));
  EXPECT_THAT(
      Understood(ParseQuorumLastPart, "version: 2\nparts count: 2\nb\tb_1_1_0\na\ta_2_2_0\n").parts,
      ElementsAre(Part{"b", "b_1_1_0"}, Part{"a", "a_2_2_0"}));
  EXPECT_EQ(RoundTrip(ParseQuorumLastPart, "version: 3\n?").not_understood, "version: 3\n?");
}

TEST(TableMetadata, TheDataFormatDecidesPartNames) {
  const std::string head =
      "metadata format version: 1\ndate column: \nsampling expression: \nindex granularity: 8192\n"
      "mode: 0\nsign column: \nprimary key: id\n";
  EXPECT_EQ(Understood(ParseTableMetadata, head).part_name_format(), PartNameFormat::kV0);

  const std::string text = head + "data format version: 1\npartition key: f('\\n')\nttl: d + 1\n";
  const TableMetadata metadata = Understood(ParseTableMetadata, text);
  EXPECT_EQ(metadata.part_name_format(), PartNameFormat::kV1);
  EXPECT_EQ(metadata.partition_key, "f('\\n')");
  EXPECT_EQ(metadata.ttl, "d + 1");

  const TableMetadata later = RoundTrip(ParseTableMetadata, text + "unique key: a\nindices: i\n");
  EXPECT_EQ(later.not_understood, "unique key: a\n");
  EXPECT_EQ(later.indices, "i");
  EXPECT_EQ(RoundTrip(ParseTableMetadata, head + "data format version: 2\npartition key: \n")
                .not_understood,
            "data format version: 2\n");
  EXPECT_THAT(ParseTableMetadata(head + "data format version: 1\n"), IsBadInput("partition key"));
  EXPECT_THAT(ParseTableMetadata("metadata format version: 1\n"), IsBadInput("date column"));
}

std::string OneColumn(const std::string& line) {
  return "columns format version: 1\n1 columns:\n" + line + "\n";
}

TEST(Columns, ClausesAreKnownByKeyword) {
  const Column column =
      Understood(ParseColumns, OneColumn("`a\\`'` Enum8(\\'a\\' = 1)\tDEFAULT\t\\'a\\'\t"
                                         "CODEC(ZSTD(1))\tTTL d\tSETTINGS (x = 1)"))
          .columns.at(0);
  EXPECT_EQ(column.name, "a`'");
  EXPECT_EQ(column.codec, "CODEC(ZSTD(1))");
  EXPECT_EQ(ColumnDefinition(column),
            "Enum8('a' = 1) DEFAULT 'a' CODEC(ZSTD(1)) TTL d SETTINGS (x = 1)");
  EXPECT_EQ(RoundTrip(ParseColumns, OneColumn("`a` UInt8\tDEFAULT\t1\tMASK(2)")).not_understood,
            "`a` MASK(2)\n");
}

TEST(Columns, CommentsOfRelease18HaveNoKeyword) {
  for (const char* line : {"`a` UInt8\t\tit\\'s", "`a` UInt8\tALIAS\tb\tit\\'s"}) {
    EXPECT_EQ(Understood(ParseColumns, OneColumn(line)).columns.at(0).bare_comment, "it's");
  }
}

TEST(PartHeader, HoldsAnyByte) {
  const std::string totals = "\x81\x01\x03" + std::string(48, '\0');
  const std::string text = "part header format version: 1\n" + std::string(16, '\n') + totals;
  const PartHeader header = Understood(ParsePartHeader, text);
  EXPECT_THAT(header.columns_hash, Each('\n'));
  EXPECT_EQ(header.totals.compressed_files, 129U);
  EXPECT_EQ(header.totals.uncompressed_files, 3U);
  EXPECT_EQ(RoundTrip(ParsePartHeader, text + "x").not_understood, "x");
  EXPECT_THAT(ParsePartHeader(text.substr(0, 60)), IsBadInput("more bytes"));

  const std::string checksums = "checksums format version: ";
  EXPECT_EQ(Understood(ParsePartChecksums, checksums + "5\n" + totals).totals, header.totals);
  EXPECT_EQ(RoundTrip(ParsePartChecksums, checksums + "4\nlist").not_understood, "list");
  EXPECT_THAT(ParsePartChecksums(checksums + "5\n" + std::string(70, '\xff')),
              IsBadInput("64 bits"));
}

TEST(ReplicaAddress, SchemeIsOptionalAndMoreMayFollow) {
  const std::string text = "host: ch-1\nport: 9009\ntcp_port: 9000\ndatabase: shop\ntable: a\\'b\n";
  EXPECT_EQ(Understood(ParseReplicaAddress, text + "scheme: https\n"),
            (ReplicaAddress{"ch-1", 9009, 9000, "shop", "a'b", "https"}));
  EXPECT_EQ(RoundTrip(ParseReplicaAddress, text).scheme, "http");
  EXPECT_EQ(RoundTrip(ParseReplicaAddress, text + "zone: a\n").not_understood, "zone: a\n");
  EXPECT_THAT(ParseReplicaAddress(""), IsBadInput("host: "));
  EXPECT_THAT(ParseReplicaAddress("host: a\nport: 70000\n"), IsBadInput("in range"));
}

TEST(ReplicaAddress, Uuids) {
  const std::string uuid = "5f0c2a1e-7b3d-4c55-9a10-0e6d8b2f4a77";
  const std::string zeros = "00000000-0000-0000-0000-000000000000";
  EXPECT_EQ(Understood(ParseCreatorInfo, uuid + "|" + zeros), (CreatorInfo{uuid, zeros}));
  EXPECT_THAT(ParseCreatorInfo(uuid + "|x"), IsBadInput("two UUIDs"));
  EXPECT_EQ(ServerUuidOf(uuid), uuid);
  EXPECT_EQ(ServerUuidOf("UUID_'" + uuid + "'"), uuid);
  for (const std::string& value : std::vector<std::string>{
           "", "UUID_'", "pid: 1, random: 2", zeros, "UUID_'" + zeros + "'", "UUID_'" + uuid}) {
    EXPECT_EQ(ServerUuidOf(value), std::nullopt) << value;
  }
}

}  // namespace
}  // namespace zkch::test
