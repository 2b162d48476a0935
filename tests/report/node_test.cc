#include "zkch/report/node.h"

#include <fmt/format.h>

#include "base/json.h"
#include "base/text.h"
#include "support/testing.h"
#include "zkch/model/ddl_entry.h"
#include "zkch/model/escape.h"

namespace zkch::test {
namespace {

std::string BothRenderings(const DecodedNode& node) { return NodeText(node) + NodeJson(node); }

TEST(DecodeNode, RendersAlignedTextAndTypedJson) {
  const DecodedNode node = DecodeNode(
      "/any/root/query-0000000001",
      "version: 1\nquery: DROP TABLE t\\nSYNC\nhosts: ['ch%2D1:9000','b:1']\ninitiator: b:1\n");
  EXPECT_EQ(NodeText(node),
            "kind:      ddl-entry\n"
            "version:   1\n"
            "query:     DROP TABLE t\n"
            "           SYNC\n"
            "hosts:     ch-1:9000\n"
            "           b:1\n"
            "initiator: b:1\n");
  EXPECT_EQ(JsonLine(Must(ParseJsonObject(NodeJson(node)))),
            R"({"kind": "ddl-entry", "fields": {"version": 1, "query": "DROP TABLE t\nSYNC", )"
            R"("hosts": ["ch-1:9000", "b:1"], "initiator": "b:1"}})"
            "\n");
}

TEST(DecodeNode, KnowsEachKindUnderAnyRoot) {
  const std::string uuid = "5f0c2a1e-7b3d-4c55-9a10-0e6d8b2f4a77";
  const struct {
    std::string path, value, kind, shows;
  } cases[] = {
      {"x", "format version: 1\nsource replica: r\nget\np_1_1_0\n", "log-entry", "p_1_1_0"},
      {"mutations/0000000000",
       "format version: 1\ncreate time: t\nsource replica: r\nblock numbers count: 1\np\t7\n"
       "commands: DELETE WHERE 1",
       "mutation", "p 7"},
      {"parallel/p_1_1_0",
       "version: 1\npart_name: p_1_1_0\nrequired_number_of_replicas: 2\n"
       "actual_number_of_replicas: 1\nreplicas:\nr9\n",
       "quorum-status", "r9"},
      {"quorum/last_part", "p_1_1_0", "quorum-last-part", "p_1_1_0"},
      {"metadata",
       "metadata format version: 1\ndate column: day\nsampling expression: \n"
       "index granularity: 1\nmode: 0\nsign column: \nprimary key: id\n",
       "table-metadata", "day"},
      {"columns", "columns format version: 1\n1 columns:\n`a b` UInt8\tDEFAULT\t1\n", "columns",
       "`a b` UInt8 DEFAULT 1"},
      {"parts/p_1_1_0", "part header format version: 1\n" + std::string(66, '\x01'), "part-header",
       "01010101"},
      {"checksums", "checksums format version: 5\n" + std::string(50, '\x02'), "part-checksums",
       "02020202"},
      {"r/host", "host: h\nport: 1\ntcp_port: 9440\ndatabase: d\ntable: t\n", "replica-address",
       "9440"},
      {"r/creator_info", uuid + "|" + uuid, "creator-info", uuid},
      {"r/is_active", "UUID_'" + uuid + "'", "server-uuid", uuid},
      {"finished/h:1", "60\nNo table \\'t\\'", "ddl-status", "No table 't'"},
      {"replicas/s|r", "ch%2D1:9000:" + uuid, "database-replica", "ch-1"},
      {"metadata/a%2Db", "ATTACH TABLE _\n(x UInt8)\n", "table-definition", "a-b"},
      {"log", "", "empty", "empty"},
      {"table_shared_id", uuid, "text", uuid},
      {"x", "C:\\new", "text", "C:\\new"},
      {"x", "a\xff", "binary", "a\\xff"},
  };
  for (const auto& [path, value, kind, shows] : cases) {
    const DecodedNode node = DecodeNode("/somewhere/" + path, value);
    EXPECT_EQ(node.kind, kind) << node.error;
    EXPECT_THAT(NodeText(node), HasSubstr(shows));
    EXPECT_EQ(Must(ParseJsonObject(NodeJson(node))).size(), 2U) << kind;
  }
}

TEST(DecodeNode, ReportsDamageAndWhatIsNotUnderstood) {
  const DecodedNode cut = DecodeNode("/t/log/log-0000000001", "format version: 4\ncreate_");
  EXPECT_EQ(cut.kind, "text");
  EXPECT_THAT(NodeText(cut), HasSubstr("error: bad log entry"));
  EXPECT_THAT(NodeJson(cut), HasSubstr("\"error\": \"bad log entry"));

  const DecodedNode later = DecodeNode("/q", "version: 1\nquery: q\nhosts: []\nzone: a\n");
  EXPECT_THAT(NodeText(later), HasSubstr("not understood: zone: a\n"));
  EXPECT_THAT(NodeJson(later), HasSubstr(R"("not_understood": "zone: a\n")"));
}

TEST(DecodeNode, ControlCharactersNeverReachTheTerminal) {
  const std::string text = NodeText(
      DecodeNode("/q", "version: 1\nquery: \x1b[2J\\r\\nkind: fake\nhosts: ['a%0Ab%1B:1']\n"));
  EXPECT_THAT(text, HasSubstr("\\x1b[2J\\x0d\n         kind: fake\n"));
  EXPECT_THAT(text, HasSubstr("a\\nb\\x1b:1"));
}

TEST(DecodeNode, MasksAPasswordThatAStatusRepeatsOnItsOwn) {
  const DecodedNode node = DecodeNode("/q/finished/h:1", "36\nToo short: fakepass",
                                      "CREATE USER u IDENTIFIED BY 'fakepass'");
  EXPECT_THAT(BothRenderings(node), AllOf(HasSubstr("Too short: "), Not(HasSubstr("fakepass"))));
}

TEST(DecodeNode, MasksSecretsWhereverAQueryIsStored) {
  int secrets = 0;
  const std::string corpus = ReadText(DataPath("sql/ddl.jsonl"));
  for (const std::string_view line : Split(Trim(corpus), '\n')) {
    const json::object object = Must(ParseJsonObject(line));
    JsonFields fields(object);
    if (!fields.Has("secrets")) continue;
    const std::string query = fields.String("sql");
    const std::string task = ToString(DdlEntry{.query = query});
    const std::string stored = EscapeValue(query);
    Must(fields.status());
    for (const std::string& secret : fields.Strings("secrets")) {
      ++secrets;
      const DecodedNode nodes[] = {
          DecodeNode("/q/query-1", task),
          DecodeNode("/q/query-1", task.substr(0, task.size() - 1)),
          DecodeNode("/q/query-1", fmt::format("{}note: it's\noriginal: {}\n", task, stored)),
          DecodeNode("/q/query-1", "version: 99\nquery: " + stored + "\n"),
          DecodeNode("/db/metadata/t", query),
          DecodeNode("/x", query + "\xff"),
          DecodeNode("/q/finished/h:1", ToString(DdlStatus{62, "Failed: " + query})),
      };
      for (const DecodedNode& node : nodes) {
        EXPECT_THAT(BothRenderings(node), Not(HasSubstr(secret)));
      }
    }
  }
  EXPECT_GT(secrets, 0);
}

}  // namespace
}  // namespace zkch::test
