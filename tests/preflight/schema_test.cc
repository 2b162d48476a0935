// The printed statements are run, as they are, on ClickHouse 26.7.
#include "base/json.h"
#include "base/text.h"
#include "clickhouse/site.h"
#include "support/chdb.h"
#include "zkch/model/columns.h"
#include "zkch/statements.h"

namespace zkch::test {
namespace {

constexpr const char* kRollup =
    "<graphite_rollup><default><function>max</function><retention><age>0</age>"
    "<precision>60</precision></retention></default></graphite_rollup>";

class SchemaTest : public SiteTest {
 protected:
  std::string Joins(const std::string& path, const std::string& replica = "new") {
    std::string script = Exits(0, {"schema", path, "--replica", replica});
    const absl::Status status = chdb_.Query(script).status();
    EXPECT_TRUE(status.ok()) << script << status;
    EXPECT_TRUE(Exists(*live_, path + "/replicas/" + replica)) << script;
    return script;
  }

  Chdb chdb_{{.zookeeper = live_.server(), .root = live_.chroot(), .config = kRollup}};
};

TEST_F(SchemaTest, RebuiltTablesJoinAndAreTheSame) {
  struct Shape {
    std::string columns;
    std::string kind;
    std::string arguments;
    std::string clauses;
  };
  const std::string plain = "a UInt32, b UInt32, d Date, s Int8, gone UInt8";
  const std::vector<Shape> shapes{
      {plain, "", "", "ORDER BY tuple()"},
      {plain, "", "",
       "PARTITION BY (toYYYYMM(d), s) PRIMARY KEY (a, intHash32(b)) ORDER BY (a, intHash32(b), d) "
       "SAMPLE BY intHash32(b)"},
      {plain, "", "", "PARTITION BY tuple() PRIMARY KEY tuple() ORDER BY (a + b) * 2"},
      {plain, "", "",
       "PRIMARY KEY a ORDER BY a SETTINGS index_granularity = 64, index_granularity_bytes = 4096"},
      {plain, "", "",
       "ORDER BY (a, b DESC) SETTINGS allow_experimental_reverse_key = 1, index_granularity_bytes "
       "= 0"},
      {plain, "", "",
       "ORDER BY a TTL d + INTERVAL 1 DAY RECOMPRESS CODEC(ZSTD(3)), d + INTERVAL 2 DAY DELETE "
       "WHERE s = 1, d + INTERVAL 3 DAY GROUP BY a SET b = max(b)"},
      {plain, "Replacing", "", "ORDER BY a"},
      {plain + ", PROJECTION p (SELECT * ORDER BY b)", "Replacing", ", b, gone",
       "ORDER BY a SETTINGS deduplicate_merge_projection_mode = 'drop'"},
      {plain, "Collapsing", ", s", "ORDER BY a"},
      {plain, "VersionedCollapsing", ", s, b", "ORDER BY a"},
      {plain, "VersionedCollapsing", ", s, b", "PRIMARY KEY a ORDER BY (a, d)"},
      {plain, "Summing", ", (b, s)", "ORDER BY a"},
      {plain, "Summing", ", b", "ORDER BY a"},
      {plain, "Coalescing", ", (b, s)", "ORDER BY a"},
      {"a UInt32, u AggregateFunction(quantiles(0.5, 0.9), UInt8), m SimpleAggregateFunction(max, "
       "UInt8)",
       "Aggregating", "", "ORDER BY a"},
      {"Path String, Time DateTime, Value Float64, Timestamp UInt32", "Graphite",
       ", 'graphite_rollup'", "ORDER BY (Path, Time)"},
      {plain +
           ", INDEX i (a, b) TYPE minmax GRANULARITY 2, INDEX `j, k` toString(a) TYPE "
           "tokenbf_v1(512, 3, 0), "
           "PROJECTION p (SELECT a, count() GROUP BY a), PROJECTION q (SELECT a, b ORDER BY b), "
           "CONSTRAINT c CHECK a IN (1, 2), CONSTRAINT e ASSUME toString(b) != ', x'",
       "", "", "ORDER BY a"},
      {R"(a UInt32 CODEC(Delta, ZSTD(2)), d DateTime64(3, 'Asia/Tokyo') DEFAULT now(), t String DEFAULT 'it''s\t\\' COMMENT 'two\nlines; \x1b -- x' )"
       "CODEC(LZ4HC(2)) TTL toDate(d) + INTERVAL 1 DAY, m UInt64 MATERIALIZED a * 2, l UInt64 "
       "ALIAS a + 1, e String EPHEMERAL, "
       "f String EPHEMERAL 'x', g UInt8 STATISTICS(uniq), h String SETTINGS "
       "(min_compress_block_size = 8192)",
       "", "", "ORDER BY a"},
      {"k Nullable(UInt8), n Nested(x UInt8, y String), e Enum8('a,b' = 1, 'c''d' = -2), t Tuple(p "
       "UInt8, `q r` String), "
       "m Map(String, Array(Decimal(9, 2))), j JSON(max_dynamic_paths = 8, a.b UInt8), v "
       "Variant(String, UInt8)",
       "", "", "ORDER BY k SETTINGS allow_nullable_key = 1"},
      {"a UInt8, n Nested(x UInt8), l LowCardinality(UInt8), f FixedString(300)", "", "",
       "ORDER BY a SETTINGS flatten_nested = 0, allow_suspicious_low_cardinality_types = 1, "
       "allow_suspicious_fixed_string_types = 1"},
      {R"(`index` UInt8, `a b` Int8, `q\`;'` UInt8, `表` UInt8, `null` UInt8, password String, `x\ny` UInt8)",
       "VersionedCollapsing", ", `a b`, `表`", R"(ORDER BY (`index`, `q\`;'`))"},
      {plain, "Collapsing", ", d, intHash32(a), (a, intHash32(a)), 128, s",
       "SETTINGS allow_deprecated_syntax_for_merge_tree = 1"},
  };
  for (size_t i = 0; i < shapes.size(); ++i) {
    const Shape& shape = shapes[i];
    const std::string path = fmt::format("/t/it's {}", i);
    const std::string create =
        fmt::format("CREATE TABLE t{} ({}) ENGINE = Replicated{}MergeTree({}, 'old'{}) {}", i,
                    shape.columns, shape.kind, SqlString(path), shape.arguments, shape.clauses);
    SCOPED_TRACE(create);
    const absl::Status created = chdb_.Query(create).status();
    EXPECT_TRUE(created.ok()) << created;
    if (!created.ok()) continue;
    EXPECT_THAT(Joins(path), AllOf(HasSubstr("-- Keeper does not hold the table's SETTINGS"),
                                   Not(HasSubstr("\x1b"))));
    // A server accepts a replica that differs in comments, for one.
    const Contents nodes = ContentsOf(*live_, path);
    for (const char* node : {"/metadata", "/columns"}) {
      const auto copy = nodes.find(path + "/replicas/new" + node);
      EXPECT_EQ(copy == nodes.end() ? "" : copy->second, nodes.at(path + node));
    }
  }
}

TEST_F(SchemaTest, TablesOfClickHouse18GetANewReplica) {
  const auto capture = LoadCapture("ch18-healthy");
  live_.Load(*capture);
  const Cluster cluster = Must(Scan(*capture));
  ASSERT_FALSE(cluster.tables.empty());
  for (const Table& table : cluster.tables) {
    // As when the old servers have stopped: 26.7 will not start beside one of their leaders.
    for (const std::string& node : Must(live_->ListOne(table.path + "/leader_election"))) {
      RemoveAll(*live_, table.path + "/leader_election/" + node);
    }
    const ReplicaAddress& name = table.replicas.at(0).address.value();
    Must(chdb_.Query("CREATE DATABASE IF NOT EXISTS " + name.database));
    EXPECT_THAT(Joins(table.path),
                HasSubstr(fmt::format("CREATE TABLE `{}`.`{}`", name.database, name.table)));
    // The next shard has the same name.
    Must(chdb_.Query(fmt::format("RENAME TABLE {0}.{1} TO {0}.t{2}", name.database, name.table,
                                 table.stat.czxid)));
  }
}

TEST_F(SchemaTest, SaysWhatItCannotRebuild) {
  for (const char* path : {"/1/orders", "/2/orders"}) AddTable(*live_, path, {{"r1", "a", true}});
  EXPECT_THAT(Must(ParseJsonObject(Exits(0, {"schema", "db.orders", "--format", "json"})))
                  .at("tables")
                  .as_array(),
              SizeIs(2));
  Exits(2, {"schema", "db.order"});

  const auto set_default = [&](const std::string& expression) {
    Put(*live_, "/1/orders/columns",
        ToString(Columns{.columns = {{"id", "String", "DEFAULT", expression}}}));
  };
  set_default("encrypt('aes-128-ecb', 'a', 'swordfish')");
  EXPECT_THAT(Exits(0, {"schema", "/1/orders/"}),
              AllOf(HasSubstr("must be put back"), Not(HasSubstr("swordfish"))));
  set_default("1) ENGINE = Log; SELECT (1");
  EXPECT_EQ(Exits(4, {"schema", "/1/orders"}), "");
  RemoveAll(*live_, "/1/orders/columns");
  EXPECT_THAT(Exits(0, {"schema", "/1/orders"}), HasSubstr("the copy of replica r1"));

  Put(*live_, "/2/orders/metadata",
      ToString(TableMetadata{.mode = 5, .primary_key = "id", .data_format_version = 1}));
  EXPECT_THAT(Exits(0, {"schema", "/2/orders"}), HasSubstr("does not hold this table's version"));
}

}  // namespace
}  // namespace zkch::test
