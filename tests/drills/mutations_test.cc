// Mutations that fail, and those that only seem to.
#include "check/column_types.h"
#include "drills/fixtures.h"

namespace zkch::test {
namespace {

class MutationDrill : public ModernDrill {
 protected:
  MutationDrill() : ModernDrill(3) {}

  void StartAlter(const std::string& commands) {
    Sql(0, "ALTER TABLE shop.t " + commands + " SETTINGS alter_sync = 0, mutations_sync = 0");
  }

  void StartFailing(const std::string& commands) {
    StartAlter(commands);
    for (size_t i = 0; i < cluster_.size(); ++i)
      AwaitResult(i, "SELECT count() FROM system.mutations WHERE latest_fail_reason != ''", "1");
  }

  void ExpectStrings(const std::string& strings) {
    EXPECT_THAT(cluster_.QueryAll("SELECT s FROM shop.t ORDER BY id"), Each(strings));
  }
};

TEST_F(MutationDrill, MutationStuckOnThreeReplicasIsOneFinding) {
  StartFailing("UPDATE s = toString(toUInt32(s)) WHERE 1");
  WaitUntil([&] { return follower_.Findings().size() == 1; }, "the other partition to be mutated");
  follower_.Heal();
  ExpectStrings("x\n5\n7\n");
  ExpectHealthy();
}

TEST_F(MutationDrill, MutationStuckWithMergesStoppedIsSpared) {
  cluster_.QueryAll("SYSTEM STOP MERGES shop.t");
  StartAlter("UPDATE s = 'new' WHERE 1");
  follower_.Follow(follower_.Await("mutation-stuck"));
  follower_.knows = {"nobody has stopped merges"};
  follower_.Heal();
  ExpectStrings("new\nnew\nnew\n");
  ExpectHealthy();
}

TEST_F(MutationDrill, MutationStuckBehindAFailingMergeIsInnocent) {
  // A merge computes the new column, and fails on the row whose s is 'x'.
  Sql(0, "ALTER TABLE shop.t ADD COLUMN n UInt32 DEFAULT toUInt32(s) SETTINGS alter_sync = 2");
  Sql(0, "OPTIMIZE TABLE shop.t PARTITION 1 FINAL SETTINGS alter_sync = 0");
  for (size_t i = 0; i < cluster_.size(); ++i)
    AwaitResult(i, "SELECT count() FROM system.replication_queue WHERE last_exception != ''", "1");
  StartAlter("UPDATE s = concat(s, '!') WHERE id = 1");
  json::object finding;
  WaitUntil([&] { return !(finding = follower_.Await("mutation-stuck")).at("cause").is_null(); },
            "the merge to be blamed");
  EXPECT_EQ(Field(finding.at("cause"), "kind"), "merge-stuck");
  for (const json::value& each : follower_.Findings()) follower_.Follow(each.as_object());
  EXPECT_THAT(follower_.output(), HasSubstr("Cannot parse string"));

  // Only a person knows what the default should be.
  StartAlter("MODIFY COLUMN n UInt32 DEFAULT toUInt32OrZero(s)");
  WaitUntil([&] { return follower_.Findings().empty(); }, "the merge and the mutation to finish");
  ExpectStrings("x!\n5\n7\n");
  ExpectHealthy();
}

TEST_F(MutationDrill, MutationStuckOnAModifyColumnGetsItsTypeBack) {
  StartFailing("MODIFY COLUMN s UInt32");
  EXPECT_THAT(Dump(follower_.Await("mutation-stuck")), HasSubstr("The column s was String"));
  follower_.Heal();
  ExpectStrings("x\n5\n7\n");
  ExpectHealthy();
}

TEST_F(MutationDrill, MutationStuckOnAModifyColumnIsBlamedAndNotTheAlterBehindIt) {
  Sql(0, "ALTER TABLE shop.t ADD COLUMN k UInt8 DEFAULT 1 SETTINGS alter_sync = 2");
  Sql(0, "ALTER TABLE shop.t MATERIALIZE COLUMN k SETTINGS mutations_sync = 2");
  StartFailing("MODIFY COLUMN s UInt32");
  StartAlter("MODIFY COLUMN k UInt64");
  cluster_.QueryAll("SYSTEM SYNC REPLICA shop.t PULL");
  WaitUntil([&] { return follower_.Findings().size() == 1; }, "one finding");
  const json::object finding = follower_.Await("mutation-stuck");
  EXPECT_THAT(Field(finding, "summary"), HasSubstr("`s` UInt32"));
  // Without a restart the SYNC may take minutes. After a KILL it may cut the waiting ALTER short.
  const std::string steps = Dump(finding.at("steps"));
  EXPECT_LT(steps.rfind("SYSTEM RESTART REPLICA"), steps.find("KILL MUTATION"));
  follower_.Heal();
  ExpectStrings("x\n5\n7\n");
  EXPECT_THAT(cluster_.QueryAll("SELECT sum(k), any(toTypeName(k)) FROM shop.t"),
              Each("3\tUInt64\n"));
  ExpectHealthy();
}

TEST_F(MutationDrill, MutationStuckOnAModifyColumnThatDoesNotFailKeepsItsType) {
  cluster_.QueryAll("SYSTEM STOP MERGES shop.t");
  StartAlter("MODIFY COLUMN s Nullable(String)");
  for (size_t i = 0; i < cluster_.size(); ++i)
    AwaitResult(i, "SELECT any(toTypeName(s)) FROM shop.t", "Nullable(String)");
  EXPECT_THAT([&] { follower_.Follow(follower_.Await("mutation-stuck")); },
              ::testing::ThrowsMessage<std::runtime_error>(HasSubstr("Code: 395")));
  follower_.knows = {"nobody has stopped merges"};
  follower_.Heal();
  EXPECT_EQ(Sql(0, "SELECT any(toTypeName(s)) FROM shop.t"), "Nullable(String)");
  ExpectHealthy();
}

// One server, so that rows can be inserted while the mutation fails.
class ConversionDrill : public ModernDrill {
 protected:
  ConversionDrill() : ModernDrill(1) {
    Sql(0, "ALTER TABLE shop.t ADD COLUMN k UInt8 DEFAULT 1");
    Sql(0, "ALTER TABLE shop.t MATERIALIZE COLUMN k SETTINGS mutations_sync = 2");
  }

  // Returns the columns s and k of all rows, once the doctor's steps have been taken.
  std::string HealedAfter(const std::string& commands, const std::string& new_row) {
    Sql(0, "ALTER TABLE shop.t " + commands + " SETTINGS alter_sync = 0");
    AwaitResult(0, "SELECT count() > 0 FROM system.mutations WHERE latest_fail_reason != ''", "1");
    Sql(0, "INSERT INTO shop.t SETTINGS async_insert = 0 VALUES " + new_row);
    follower_.Heal();
    return Rows("id, s, k");
  }

  // Returns the finding, once the ALTER waits behind a failing change of the type of s.
  json::object StuckBefore(const std::string& commands) {
    Sql(0, "ALTER TABLE shop.t MODIFY COLUMN s UInt32 SETTINGS alter_sync = 0");
    AwaitResult(0, "SELECT count() > 0 FROM system.mutations WHERE latest_fail_reason != ''", "1");
    Sql(0, "ALTER TABLE shop.t " + commands + " SETTINGS alter_sync = 0, mutations_sync = 0");
    Sql(0, "SYSTEM SYNC REPLICA shop.t PULL");
    return follower_.Await("mutation-stuck");
  }

  std::string Rows(const std::string& columns) {
    return Sql(0, "SELECT arraySort(groupArray((" + columns + "))) FROM shop.t");
  }
};

TEST_F(ConversionDrill, MutationStuckBesideAWidenedColumnKeepsNewValues) {
  EXPECT_EQ(HealedAfter("MODIFY COLUMN s UInt32, MODIFY COLUMN k UInt64", "(4, 9, 100000)"),
            "[(1,'x',1),(2,'5',1),(3,'7',1),(4,'9',100000)]");
}

TEST_F(ConversionDrill, MutationStuckOnANullableTypeKeepsItsNulls) {
  EXPECT_EQ(HealedAfter("MODIFY COLUMN s Nullable(Enum8('5' = 1, '7' = 2))", "(4, NULL, 2)"),
            "[(1,'x',1),(2,'5',1),(3,'7',1),(4,NULL,2)]");
}

TEST_F(ConversionDrill, MutationStuckWithACodecForNumbersGetsItsTypeBack) {
  EXPECT_EQ(HealedAfter("MODIFY COLUMN s UInt32 CODEC(T64)", "(4, 9, 2)"),
            "[(1,'x',1),(2,'5',1),(3,'7',1),(4,'9',2)]");
}

TEST_F(ConversionDrill, MutationStuckBeforeTheColumnBecameNullable) {
  StuckBefore("MODIFY COLUMN s Nullable(UInt32)");
  follower_.Heal();
  EXPECT_EQ(Rows("id, s"), "[(1,'x'),(2,'5'),(3,'7')]");
}

// This release refuses such a DROP, so the test writes what it would leave in `columns`.
TEST_F(ConversionDrill, MutationStuckBeforeTheColumnWasDroppedHasNoTypeToChangeBack) {
  StuckBefore("ADD COLUMN e UInt8");
  Put(tree(), "/tables/t/columns", "columns format version: 1\n1 columns:\n`id` UInt32\n");
  EXPECT_THAT(Dump(follower_.Await("mutation-stuck").at("steps")),
              AllOf(HasSubstr("KILL MUTATION"), Not(HasSubstr("MODIFY COLUMN"))));
  // Columns that cannot be read are not dropped ones.
  for (const char* columns : {"garbage", "columns format version: 9\nnew\n"}) {
    Put(tree(), "/tables/t/columns", columns);
    EXPECT_THAT(Dump(follower_.Await("mutation-stuck")), Not(HasSubstr("KILL MUTATION")));
  }
}

TEST_F(ConversionDrill, MutationStuckBeforeAColumnWasEmptiedSaysThatItsValuesStay) {
  const json::object finding = StuckBefore("DROP COLUMN k, ADD COLUMN k UInt8 DEFAULT 99");
  EXPECT_THAT(Dump(finding.at("steps")), HasSubstr("The column k may still have its old values"));
  follower_.Heal();
  EXPECT_EQ(Rows("id, s, k"), "[(1,'x',1),(2,'5',1),(3,'7',1)]");
  Sql(0, "ALTER TABLE shop.t CLEAR COLUMN k SETTINGS alter_sync = 2, mutations_sync = 2");
  EXPECT_EQ(Rows("id, k"), "[(1,99),(2,99),(3,99)]");
}

TEST_F(ConversionDrill, MutationStuckWithADropSaysHowToBeRidOfItsValues) {
  Sql(0, "ALTER TABLE shop.t MODIFY COLUMN s UInt32, DROP COLUMN k SETTINGS alter_sync = 0");
  AwaitResult(0, "SELECT count() > 0 FROM system.mutations WHERE latest_fail_reason != ''", "1");
  EXPECT_THAT(Dump(follower_.Await("mutation-stuck")),
              HasSubstr("still hold the dropped column k"));
  follower_.Heal();
  Sql(0, "OPTIMIZE TABLE shop.t FINAL SETTINGS alter_sync = 2");
  Sql(0, "ALTER TABLE shop.t ADD COLUMN k UInt8 DEFAULT 99 SETTINGS alter_sync = 2");
  EXPECT_EQ(Rows("id, s, k"), "[(1,'x',99),(2,'5',99),(3,'7',99)]");
}

TEST_F(ConversionDrill, MutationStuckBeforeTheNewTypeWasUsedNeedsADecision) {
  const json::object finding = StuckBefore(
      "ADD COLUMN e UInt64 DEFAULT s * 2, ADD PROJECTION p (SELECT k, sum(s) GROUP BY k)");
  EXPECT_THAT(Dump(finding.at("steps")), Not(HasSubstr("KILL")));
  follower_.knows = {"what uses the column (the column e, a projection)"};
  EXPECT_THAT([&] { follower_.Follow(finding); },
              ::testing::ThrowsMessage<std::runtime_error>(
                  AllOf(HasSubstr("Code: 43"), HasSubstr("drop that in the same ALTER"))));
  Sql(0,
      "ALTER TABLE shop.t DROP COLUMN e, DROP PROJECTION p, MODIFY COLUMN s String SETTINGS "
      "alter_sync = 2");
  EXPECT_EQ(Rows("id, s"), "[(1,'x'),(2,'5'),(3,'7')]");
  ExpectHealthy();
}

TEST(ColumnTypes, OnlyAWiderTypeAlwaysFits) {
  for (const auto& [narrow, wide] : std::vector<std::pair<std::string, std::string>>{
           {"UInt8", "Int16"},
           {"Int32", "Float64"},
           {"UInt32", "Decimal(18, 2)"},
           {"Decimal(9, 2)", "Decimal(18, 4)"},
           {"Date", "DateTime('UTC')"},
           {"DateTime64(3)", "DateTime64(6)"},
           {"UUID", "LowCardinality(String)"},
           {"String", "LowCardinality(Nullable(String))"},
           {"Array(UInt8)", "Array(Nullable(UInt64))"}}) {
    EXPECT_TRUE(AlwaysFits(narrow, wide)) << narrow;
    EXPECT_FALSE(AlwaysFits(wide, narrow)) << narrow;
  }
  EXPECT_FALSE(AlwaysFits("Int8", "UInt64"));
  EXPECT_FALSE(AlwaysFits("UInt64", "Float64"));
  EXPECT_EQ(WithNullsOf("Nullable(UUID)", "LowCardinality(String)"),
            "LowCardinality(Nullable(String))");
}

}  // namespace
}  // namespace zkch::test
