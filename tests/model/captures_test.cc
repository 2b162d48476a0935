// Every value that real servers wrote into the captured trees.
#include <absl/strings/escaping.h>

#include <filesystem>
#include <map>
#include <set>

#include "base/json.h"
#include "base/text.h"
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
#include "zkch/model/sequence.h"
#include "zkch/model/table_metadata.h"

namespace zkch::test {
namespace {

using CapturedValues = std::map<std::string, std::string>;

CapturedValues ReadCapturedValues(const std::string& file) {
  CapturedValues values;
  const std::string text = ReadText(file);
  for (const std::string_view line : Split(Trim(text), '\n')) {
    const json::object object = Must(ParseJsonObject(line));
    JsonFields fields(object);
    if (!fields.Has("path")) continue;
    std::string& value = values[fields.String("path")];
    if (fields.Has("data_base64")) {
      EXPECT_TRUE(absl::Base64Unescape(fields.String("data_base64"), &value));
    } else {
      value = fields.String("data");
    }
    Must(fields.status());
  }
  return values;
}

// Other engines also have a node called `metadata`.
bool IsMergeTreeMetadata(std::string_view value) {
  return !value.empty() && !value.starts_with("KeeperMap ");
}

class CapturedTrees : public ::testing::Test {
 protected:
  void CheckTree(const CapturedValues& tree) {
    for (const auto& [path, value] : tree) {
      SCOPED_TRACE(path);
      const std::vector<std::string_view> names = Split(path, '/');
      CheckNode(FormatAbove(tree, path), names[names.size() - 2], names.back(), value);
    }
  }

  std::map<std::string, int> seen_;

 private:
  // The format of the table that `path` lies in, if it lies in one.
  static std::optional<PartNameFormat> FormatAbove(const CapturedValues& tree, std::string path) {
    for (; !path.empty(); path.resize(path.rfind('/'))) {
      const auto node = tree.find(path + "/metadata");
      if (node != tree.end() && IsMergeTreeMetadata(node->second)) {
        return Must(ParseTableMetadata(node->second)).part_name_format();
      }
    }
    return std::nullopt;
  }

  template <typename T>
  T Check(const std::string& kind, Parser<T> parse, const std::string& value) {
    ++seen_[kind];
    // Replicas repeat each other, and cutting a value at every byte once is enough.
    return checked_.insert(kind + value).second ? Understood(parse, value) : Must(parse(value));
  }

  void CheckNode(std::optional<PartNameFormat> format, std::string_view parent,
                 std::string_view name, const std::string& value) {
    if (parent == "parts" && format) {
      ++seen_[format == PartNameFormat::kV0 ? "v0 part" : "v1 part"];
      EXPECT_EQ(ToString(Must(ParsePartName(name, *format))), name);
    }
    if (value.empty()) return;
    if ((name.starts_with("log-") || name.starts_with("queue-")) && SequenceNumber(name)) {
      const LogEntry entry = Check("log entry", ParseLogEntry, value);
      ++seen_[std::string(TypeName(entry.type))];
      if (format) Must(CheckPartNames(entry, *format));
      if (entry.type == LogEntryType::kAlter) {
        Check("columns", ParseColumns, entry.columns);
        Check("metadata", ParseTableMetadata, entry.metadata);
      }
    } else if (name.starts_with("query-")) {
      for (const std::string& host : Check("DDL entry", ParseDdlEntry, value).hosts) {
        ++seen_["host id"];
        EXPECT_EQ(ToString(Must(ParseHostId(host))), host);
      }
    } else if (parent == "finished") {
      Check("DDL status", ParseDdlStatus, value);
    } else if (parent == "mutations") {
      Check("mutation", ParseMutation, value);
    } else if (parent == "parts") {
      Check("part header", ParsePartHeader, value);
    } else if (parent == "replicas" && ParseDatabaseReplicaName(name).ok()) {
      Check("database replica", ParseDatabaseReplicaId, value);
    } else if (name == "checksums") {
      Check("checksums", ParsePartChecksums, value);
    } else if (name == "columns") {
      Check("columns", ParseColumns, value);
    } else if (name == "metadata" && IsMergeTreeMetadata(value)) {
      Check("metadata", ParseTableMetadata, value);
    } else if (name == "host") {
      Check("address", ParseReplicaAddress, value);
    } else if (name == "creator_info") {
      Check("creator info", ParseCreatorInfo, value);
    } else if (name == "last_part") {
      Check("last part", ParseQuorumLastPart, value);
    } else if (parent == "quorum" && name == "status") {
      Check("quorum status", ParseQuorumStatus, value);
    }
  }

  std::set<std::string> checked_;
};

TEST_F(CapturedTrees, EveryValueIsUnderstoodAndPrintsBack) {
  for (const auto& file : std::filesystem::directory_iterator(DataPath("trees"))) {
    SCOPED_TRACE(file.path());
    if (file.path().extension() == ".jsonl") CheckTree(ReadCapturedValues(file.path()));
  }
  for (const char* kind : {"v0 part",      "v1 part",       "get",         "merge",
                           "mutate",       "alter",         "attach",      "drop",
                           "detach",       "replace_range", "DDL entry",   "DDL status",
                           "host id",      "mutation",      "part header", "database replica",
                           "checksums",    "columns",       "metadata",    "address",
                           "creator info", "last part"}) {
    EXPECT_GT(seen_[kind], 0) << kind;
  }
}

}  // namespace
}  // namespace zkch::test
