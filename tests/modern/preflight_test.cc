// What preflight says of an ALTER, beside what ClickHouse then does.
#include "modern/drill.h"

namespace zkch::test {
namespace {

class AlterPreflight : public DrillTest {
 protected:
  AlterPreflight() : DrillTest(1) { cluster_.QueryAll(CreateQuery("t")); }
};

TEST_F(AlterPreflight, ForeseesThatAWrongSchemaVersionFailsIt) {
  Sql(0, "ALTER TABLE shop.t ADD COLUMN a UInt8");
  const std::string alter = "ALTER TABLE shop.t ADD COLUMN b UInt8";
  WaitUntil([&] { return Must(tree().ListOne("/tables/t/replicas/r1/queue")).empty(); },
            "the ALTER");
  Zkch(0, {"preflight", alter});

  Put(tree(), "/tables/t/replicas/r1/metadata_version", "2");
  Sql(0, "SYSTEM RESTART REPLICA shop.t");
  cluster_.WaitUntilWritable("shop.t");
  EXPECT_THAT(Zkch(1, {"preflight", alter}), HasSubstr("metadata-mismatch"));
  EXPECT_THAT(server(0).Query(alter).status().ToString(), HasSubstr("CANNOT_ASSIGN_ALTER"));
}

}  // namespace
}  // namespace zkch::test
