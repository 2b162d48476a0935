// Generated values survive printing and parsing, and damaged ones do no harm.
#include <random>

#include "model/parsing.h"
#include "zkch/model/columns.h"
#include "zkch/model/database.h"
#include "zkch/model/ddl_entry.h"
#include "zkch/model/host_id.h"
#include "zkch/model/log_entry.h"
#include "zkch/model/mutation.h"
#include "zkch/model/part_header.h"
#include "zkch/model/quorum.h"
#include "zkch/model/replica_address.h"
#include "zkch/model/table_metadata.h"

namespace zkch::test {
namespace {

class GeneratedValues : public ::testing::TestWithParam<int> {
 protected:
  int Below(size_t limit) { return static_cast<int>(random_() % limit); }
  bool Coin() { return Below(2) == 1; }
  uint16_t Port() { return static_cast<uint16_t>(Below(65536)); }
  std::string Word() { return "w" + std::to_string(Below(1000)); }
  std::string MaybeWord() { return Coin() ? Word() : ""; }
  std::string Uuid() { return "5f0c2a1e-7b3d-4c55-9a10-0e6d8b2f4a7" + std::to_string(Below(10)); }

  // Half of the bytes mean something to a parser.
  char Byte() {
    constexpr std::string_view kSyntax = "\n\t\\'`,[]:%| 019xN-";
    return Coin() ? kSyntax[Below(kSyntax.size())] : static_cast<char>(Below(256));
  }
  std::string Bytes() {
    std::string bytes(Below(10), '\0');
    for (char& c : bytes) c = Byte();
    return bytes;
  }
  std::vector<std::string> Several(std::string (GeneratedValues::*make)()) {
    std::vector<std::string> items(Below(4));
    for (std::string& item : items) item = (this->*make)();
    return items;
  }
  std::vector<std::string> Words() { return Several(&GeneratedValues::Word); }
  std::vector<std::string> Texts() { return Several(&GeneratedValues::Bytes); }

  PartName Part() {
    const int64_t first = Below(6) - 1;
    return {Coin() ? "all" : "1--2", first, first + Below(4), static_cast<uint32_t>(Below(3)),
            Below(3)};
  }

  template <typename T>
  void Check(Parser<T> parse, const T& value) {
    const std::string text = ToString(value);
    EXPECT_TRUE(Understood(parse, text) == value) << text;
    for (int round = 0; round < 30; ++round) {
      std::string damaged = text;
      damaged.replace(Below(text.size()), Below(3), Below(3), Byte());
      if (const absl::StatusOr<T> parsed = parse(damaged); parsed.ok()) {
        EXPECT_EQ(ToString(*parsed), damaged);
      }
    }
  }

  void FillBody(LogEntry& entry) {
    using enum LogEntryType;
    const auto is = [&](auto... types) { return ((entry.type == types) || ...); };
    if (!is(kAlter, kReplaceRange, kSyncPinnedPartUuids)) entry.new_part = ToString(Part());
    if (is(kAttach)) entry.part_checksum = Word();
    if (is(kMerge, kReplaceRange)) entry.source_parts = Words();
    if (is(kMutate)) entry.source_parts = {Word()};
    if (is(kMerge, kMutate) && Coin()) entry.new_part_uuid = Uuid();
    if (is(kAlter) || (is(kMutate) && Coin())) entry.alter_version = Below(9) - 1;
    if (is(kClearColumn, kClearIndex)) entry.cleared_name = Bytes();
    if (is(kClonePartFromShard)) entry.source_shard = Word();
    if (is(kMerge)) {
      entry.deduplicate = Coin();
      entry.merge_type = 1 + Below(4);
      entry.deduplicate_by_columns = Texts();
      entry.cleanup = Coin();
      entry.patch_parts = Words();
    } else if (is(kAlter)) {
      entry.have_mutation = Coin();
      entry.columns = Bytes();
      entry.metadata = Bytes();
    } else if (is(kReplaceRange)) {
      entry.drop_range = Word();
      entry.from_database = Bytes();
      entry.from_table = Bytes();
      entry.new_parts = Words();
      entry.part_checksums = Words();
      entry.columns_version = Below(3) - 1;
    }
  }

 private:
  std::mt19937 random_{static_cast<uint32_t>(GetParam())};
};

TEST_P(GeneratedValues, LogEntries) {
  for (int type = 0; type < static_cast<int>(LogEntryType::kUnknown); ++type) {
    LogEntry entry{.version = 4 + Below(4),
                   .create_time = Word(),
                   .source_replica = MaybeWord(),
                   .block_id = Bytes(),
                   .type = static_cast<LogEntryType>(type),
                   .part_type = MaybeWord(),
                   .storage_type = MaybeWord(),
                   .quorum = Below(3)};
    if (entry.version == 7) entry.log_entry_id = Bytes();
    FillBody(entry);
    Check(ParseLogEntry, entry);
  }
}

TEST_P(GeneratedValues, DdlValues) {
  for (const int version : {1, 2, 4, 5, 6, 7, 8}) {
    DdlEntry entry{version, Bytes(), Texts(), MaybeWord()};
    if (version >= 2) entry.settings = MaybeWord();
    if (version >= 4) entry.tracing = {Uuid(), UINT64_MAX - Port(), Bytes(), Port()};
    if (version >= 5) entry.initial_query_id = Bytes();
    if (version >= 6) entry.is_backup_restore = Coin();
    if (version >= 7 && Coin()) entry.parent_table_uuid = Uuid();
    if (version >= 8) entry.initiator_user = MaybeWord();
    if (version >= 8) entry.initiator_roles = Texts();
    Check(ParseDdlEntry, entry);
  }
  Check(ParseDdlStatus, {Below(1000), Bytes()});
  Check(ParseDatabaseReplicaId, {Word() + Bytes(), Port(), Uuid()});
  const HostId host{Word() + Bytes(), Port()};
  EXPECT_EQ(RoundTrip(ParseHostId, ToString(host)), host);
}

TEST_P(GeneratedValues, TableValues) {
  Check(ParseMutation,
        {2, Word(), MaybeWord(), {{Word(), Below(99)}, {Word(), Below(99)}}, Bytes(), -1, Bytes()});
  Check(ParseQuorumStatus, {1, Word(), Below(5), Texts()});
  Check(ParseQuorumLastPart, {2, {{Word(), Word()}, {Word(), Word()}}});
  Check(ParseReplicaAddress, {Bytes(), Port(), Port(), Bytes(), Bytes(), Bytes()});
  Check(ParseCreatorInfo, {Uuid(), Uuid()});
  Check(ParseColumns,
        {1,
         {{Bytes(), Word() + Bytes()},
          {Bytes(), Word(), "ALIAS", Bytes(), "", "COMMENT " + Bytes(), "CODEC(" + Bytes()}}});
  Check(ParseTableMetadata, {.sampling_expression = MaybeWord(),
                             .mode = Port(),
                             .primary_key = MaybeWord(),
                             .data_format_version = 1,
                             .partition_key = MaybeWord(),
                             .sorting_key = MaybeWord(),
                             .projections = MaybeWord(),
                             .granularity_bytes = Port(),
                             .constraints = MaybeWord()});
  PartHeader header{.totals = {UINT64_MAX >> Below(64), Port()}};
  for (uint8_t& byte : header.columns_hash) byte = static_cast<uint8_t>(Byte());
  Check(ParsePartHeader, header);
  Check(ParsePartChecksums, {.totals = header.totals});
}

TEST_P(GeneratedValues, PartNames) {
  const Parser<PartName> parse = [](std::string_view name) {
    return ParsePartName(name, PartNameFormat::kV1);
  };
  for (int round = 0; round < 100; ++round) {
    const PartName a = Part();
    const PartName b = Part();
    EXPECT_EQ(RoundTrip(parse, ToString(a)), a);
    EXPECT_EQ(a.Intersects(b), b.Intersects(a));
    EXPECT_TRUE(!a.Contains(b) || a.Intersects(b));
    EXPECT_EQ(a.Contains(b) && b.Contains(a), a == b);
  }
}

INSTANTIATE_TEST_SUITE_P(Seed, GeneratedValues, ::testing::Range(0, 12));

}  // namespace
}  // namespace zkch::test
