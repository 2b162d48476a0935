// Parsers of what a server sends.
#include "base/json.h"
#include "base/text.h"
#include "keeper/multi_read.h"
#include "targets.h"
#include "zkch/model/columns.h"
#include "zkch/model/database.h"
#include "zkch/model/ddl_entry.h"
#include "zkch/model/escape.h"
#include "zkch/model/host_id.h"
#include "zkch/model/log_entry.h"
#include "zkch/model/mutation.h"
#include "zkch/model/part_header.h"
#include "zkch/model/quorum.h"
#include "zkch/model/replica_address.h"
#include "zkch/model/sequence.h"
#include "zkch/model/table_metadata.h"
#include "zkch/report/node.h"
#include "zkch/sql/lexer.h"
#include "zkch/sql/secrets.h"
#include "zkch/sql/statement.h"

namespace zkch::fuzz {
namespace {

template <typename... Parsers>
void ParseAndPrint(std::string_view text, Parsers... parsers) {
  const auto round_trip = [&](auto parse) {
    const auto value = parse(text);
    if (value.ok()) Require(parse(ToString(*value)).ok(), "what is printed can be parsed");
  };
  (round_trip(parsers), ...);
}

template <typename T>
void DecodeReply(std::string_view body, const Names& paths) {
  std::vector<absl::StatusOr<T>> results(paths.size());
  const absl::Status status = DecodeMultiRead(body, paths, results.data());
  Require(status.ok() || absl::IsDataLoss(status), "a bad reply is DataLoss");
}

}  // namespace

// A path, a newline and the value.
void FuzzValue(std::string_view input) {
  const size_t newline = input.find('\n');
  const std::string_view path = input.substr(0, newline);
  const std::string_view value = input.substr(newline + 1);
  ParseAndPrint(value, ParseColumns, ParseDatabaseReplicaId, ParseDdlEntry, ParseDdlStatus,
                ParseLogEntry, ParseMutation, ParsePartHeader, ParsePartChecksums,
                ParseQuorumStatus, ParseQuorumLastPart, ParseReplicaAddress, ParseCreatorInfo,
                ParseTableMetadata);
  const std::string_view name = path.substr(path.rfind('/') + 1);
  ParseAndPrint(name, ParseHostId, ParseDatabaseReplicaName);
  SequenceNumber(name);
  const absl::StatusOr<LogEntry> entry = ParseLogEntry(value);
  for (const PartNameFormat format : {PartNameFormat{0}, PartNameFormat{1}}) {
    ParseAndPrint(name, [&](std::string_view text) { return ParsePartName(text, format); });
    if (entry.ok()) VirtualParts(*entry, format);
  }
  Require(UnescapeValue(EscapeValue(name)) == name, "escaping loses nothing");

  const DecodedNode node = DecodeNode(path, value);
  const std::string text = NodeText(node);
  Require(IsUtf8(text) && text.find('\x1b') == std::string::npos, "text is safe on a terminal");
  Require(ParseJsonObject(NodeJson(node)).ok(), "JSON is valid");
}

void FuzzSql(std::string_view input) {
  for (const Token& token : Tokenize(input)) {
    Require(input.substr(token.offset, token.text.size()) == token.text, "tokens know their place");
  }
  Summarize(input);
  MaskSecrets(input);
  MaskSecretsOf(input, input.substr(input.size() / 2));
}

// The number of paths in one byte, then the reply.
void FuzzMultiRead(std::string_view input) {
  if (input.empty()) return;
  const Names paths(static_cast<uint8_t>(input[0]) % 8, "/path");
  DecodeReply<Node>(input.substr(1), paths);
  DecodeReply<Names>(input.substr(1), paths);
}

}  // namespace zkch::fuzz
