// The printed statements are run, as they are, on ClickHouse 26.7.
#include <absl/strings/str_replace.h>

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

TEST_F(SchemaTest, AllowsDimensionsExactlyWhereTheEngineAsksForIt) {
  const std::string measure = ", m SimpleAggregateFunction(max, UInt8))";
  const std::vector<std::pair<std::string, std::string>> shapes{
      {"d UInt8" + measure, "ORDER BY k"},
      {"d UInt8)", "ORDER BY k"},
      {"d UInt8" + measure, "ORDER BY (k, d + 1)"},
      {"d UInt8" + measure, "PARTITION BY d % 2 ORDER BY k"},
      {"d UInt8 DEFAULT k" + measure, "ORDER BY k"},
      {"d UInt8 MATERIALIZED k" + measure, "ORDER BY k"},
      {"d Array(AggregateFunction(sum, UInt8))" + measure, "ORDER BY k"},
      {"d Tuple(a UInt8, b UInt8)" + measure, "ORDER BY (k, d.a)"},
      {"d Nested(a UInt8)" + measure, "ORDER BY (k, d.a)"},
      {"abs UInt8" + measure, "ORDER BY abs(k)"}};
  for (size_t i = 0; i < shapes.size(); ++i) {
    const std::string create = fmt::format(
        "CREATE TABLE old{0} (k UInt8, {1} ENGINE = ReplicatedAggregatingMergeTree('/t{0}', 'old') "
        "{2}",
        i, shapes[i].first, shapes[i].second);
    const bool refused = !chdb_.Query(create).ok();
    if (refused) Must(chdb_.Query(create + " SETTINGS allow_dimensions_outside_sorting_key = 1"));
    const std::string script = Joins(fmt::format("/t{}", i));
    EXPECT_EQ(script.find("allow_dimensions") != std::string::npos, refused) << create;
  }
}

TEST_F(SchemaTest, UsesTheDefinitionsOfAReplicatedDatabase) {
  const std::string uuid = "5c1f0a52-7d0e-4b57-9a3e-0f6f6c1d2e3a";
  const std::string columns = "(k UInt8, d UInt8, m SimpleAggregateFunction(max, UInt8))";
  const std::string engine =
      "ENGINE = ReplicatedAggregatingMergeTree('/t/{uuid}', 'old') ORDER BY k";
  Must(chdb_.Query("CREATE DATABASE app"));
  Must(chdb_.Query(
      fmt::format("CREATE TABLE old {} {} SETTINGS allow_dimensions_outside_sorting_key = 1",
                  columns, absl::StrReplaceAll(engine, {{"{uuid}", uuid}}))));
  Put(*live_, "/db", "DatabaseReplicated");
  Put(*live_, "/db/first_replica_database_name", "app");
  Put(*live_, "/db/metadata/sums",
      fmt::format("ATTACH TABLE _ UUID '{}'\n{}\n{}\nCOMMENT 'kept'\n", uuid, columns, engine));
  EXPECT_THAT(Joins("/t/" + uuid),
              AllOf(HasSubstr("CREATE TABLE `app`.`sums`"), HasSubstr("kept")));

  Put(*live_, "/db/metadata/remote",
      "ATTACH TABLE _ (a Int8) ENGINE = MySQL('h', 'd', 't', 'u', 'swordfish')");
  EXPECT_THAT(Exits(0, {"schema", "app.remote", "/t/" + uuid}),
              AllOf(HasSubstr("CREATE TABLE `app`.`remote`"), HasSubstr("`sums`"),
                    HasSubstr("must be put back"), Not(HasSubstr("swordfish"))));
  Put(*live_, "/db/metadata/remote", "ATTACH TABLE _ (a Int8) ENGINE = Log; DROP DATABASE app");
  EXPECT_EQ(Exits(4, {"schema", "app.remote"}), "");
}

TEST_F(SchemaTest, PreflightObjectsToColumnsOnlyWhereTheEngineDoes) {
  struct Case {
    const char* stored;
    const char* written;
    bool caught = false;
  };
  const std::vector<Case> cases{
      {"a Int32, b UInt32", "`a`  INT /* x, y */ ,\n\"b\" int(11) unsigned,"},
      {"a String, b Float64, c Bool", "a VARCHAR(20) NOT NULL, b DOUBLE PRECISION, c boolean"},
      {"a Nullable(Int8), b Nullable(Int8) DEFAULT 1", "a TINYINT NULL, b Int8 DEFAULT 1 NULL"},
      {"a Decimal(9, 2), b DateTime64(3), c DateTime",
       "a Decimal32(2), b DateTime(3), c TIMESTAMP"},
      {"a UInt32 CODEC(Delta(4), ZSTD(1))", "a UInt32 codec(Delta,ZSTD)"},
      {"a Enum8('x' = 1), b Map(String, Array(Int64))", "a Enum('x'), b Map(TEXT,Array(BIGINT))"},
      {"n Nested(x UInt8, y String)", "n Nested(x UInt8, y TEXT)"},
      {"n Nested(x UInt8)", "`n.x` Array(UInt8)"},
      {"a UInt8 DEFAULT 1", "a default 1, PRIMARY KEY tuple()"},
      {"a DateTime64(3, 'UTC'), b Enum8('x' = -1, 'y' = 0)",
       "a datetime64( 3,'UTC' ), b Enum8('y' = 0, 'x' = -1)"},
      {"a Tuple(Float64, Int8), b Tuple(date Date)", "a Tuple(DOUBLE, INT1), b Tuple(`date` DATE)"},
      {"a SimpleAggregateFunction(max, Int32)", "a SimpleAggregateFunction(MAX, INT)"},
      {"a DateTime('UTC')", "a DateTime", true},
      {"a DateTime64(3, 'UTC')", "a DateTime64(3, 'Asia/Tokyo')", true},
      {"a Bool", "a UInt8", true},
      {"a SimpleAggregateFunction(max, UInt8)", "a UInt8", true},
      {"a Enum8('x' = 1, 'y' = 2)", "a Enum('x')", true},
      {"a Tuple(x Int8)", "a Tuple(y Int8)", true},
      {"a Tuple(x Int8)", "a Tuple(x Int16)", true},
      {"a Int8 CODEC(ZSTD)", "a Int8", true},
      {"a UInt8, b AggregateFunction(sum, Int32)",
       "a UInt8 COMMENT 'new', b AggregateFunction(sum, INT)"},
      {"a UInt8, INDEX i a TYPE minmax", "a UInt8, INDEX i a TYPE minmax"},
      {"a Int32", "a BIGINT", true},
      {"a Int32", "a Int32, b Int32", true},
      {"a Int32, b Int32", "a Int32", true},
      {"a Int32, b Int32", "b Int32, a Int32", true},
      {"a Int32", "A Int32", true},
      {"a Int32", "a Int32 NULL", true},
      {"a Int32 DEFAULT 1", "a Int32", true},
      {"a Int32 DEFAULT 1, b Int8", "a Int32 MATERIALIZED 1, b Int8", true},
      {"a LowCardinality(String)", "a String", true},
      {"a Array(Array(Int8))", "a Array(Array(Int16))", true},
      {"a Decimal(9, 2)", "a Decimal(9, 3)", true},
      {"a Decimal(9, 2)", "a Decimal(8, 2)", true},
      {"a DateTime64(3)", "a DateTime64(6)", true},
      {"a FixedString(3)", "a FixedString(4)", true},
      {"n Nested(x UInt8)", "n Nested(x UInt16)", true}};
  const Client client = Must(Client::Open({.server = live_.address()}));
  for (size_t i = 0; i < cases.size(); ++i) {
    const auto create = [&](const char* replica, const char* columns) {
      return fmt::format(
          "CREATE TABLE {0}{1} ({2}) ENGINE = ReplicatedMergeTree('/t{1}', '{0}') ORDER BY tuple()",
          replica, i, columns);
    };
    Must(chdb_.Query(create("old", cases[i].stored)));
    const std::string sql = create("new", cases[i].written);
    const Preflight result = Must(RunPreflight(client, sql));
    EXPECT_EQ(std::ranges::count(result.report.findings, "columns-differ", &Finding::kind),
              cases[i].caught ? 1 : 0)
        << sql;
    const absl::Status ran = chdb_.Query(sql).status();
    EXPECT_EQ(ran.ok(), !cases[i].caught) << sql << ran;
    if (cases[i].caught) {
      EXPECT_THAT(ran.ToString(), HasSubstr("INCOMPATIBLE_COLUMNS"));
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
