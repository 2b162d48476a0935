#include "zkch/model/ddl_entry.h"

#include "base/status.h"
#include "model/value_scanner.h"
#include "zkch/model/escape.h"

namespace zkch {
namespace {

constexpr int kNewestDdlEntry = 8;

struct RequiredDdlField {
  int since_version;
  std::string_view key;
};

constexpr RequiredDdlField kRequiredDdlFields[] = {
    {4, "tracing: "}, {5, "initial_query_id: "}, {6, "is_backup_restore: "},
    {7, "parent: "},  {8, "initiator_user: "},   {8, "initiator_roles: "},
};

void ReadDdlField(ValueScanner& in, DdlEntry& entry) {
  if (in.Once("hosts: ")) {
    entry.hosts = in.ListLine();
  } else if (in.Once("initiator: ")) {
    entry.initiator = in.Line();
  } else if (entry.version >= 2 && in.Once("settings: ")) {
    entry.settings = in.Line();
  } else if (entry.version >= 4 && in.Once("tracing: ")) {
    entry.tracing = {in.UuidLine(), in.NumberLine<uint64_t>(), in.EscapedLine(),
                     in.NumberLine<uint32_t>()};
  } else if (entry.version >= 5 && in.Once("initial_query_id: ")) {
    entry.initial_query_id = in.EscapedLine();
  } else if (entry.version >= 6 && in.Once("is_backup_restore: ")) {
    entry.is_backup_restore = in.BoolLine();
  } else if (entry.version >= 7 && in.Once("parent: ")) {
    if (!in.Accept("-\n")) entry.parent_table_uuid = in.UuidLine();
  } else if (entry.version >= 8 && in.Once("initiator_user: ")) {
    entry.initiator_user = in.Line();
  } else if (entry.version >= 8 && in.Once("initiator_roles: ")) {
    entry.initiator_roles = in.ListLine();
  } else {
    in.SetAsideLine();
  }
}

}  // namespace

absl::StatusOr<DdlEntry> ParseDdlEntry(std::string_view text) try {
  ValueScanner in("DDL entry", text);
  DdlEntry entry;
  entry.version = in.Version("version: ", kNewestDdlEntry);
  if (entry.version == 3) return BadInput("bad DDL entry: no server writes or reads version 3");
  entry.query = in.Key("query: ").EscapedLine();
  while (in.more()) ReadDdlField(in, entry);
  if (entry.version == 1) in.Require("hosts: ");
  for (const RequiredDdlField& field : kRequiredDdlFields) {
    if (entry.version >= field.since_version) in.Require(field.key);
  }
  return in.Finish(std::move(entry));
} catch (...) {
  return CaughtException();
}

std::string ToString(const DdlEntry& entry) {
  if (entry.version > kNewestDdlEntry) return entry.not_understood;
  std::string out =
      fmt::format("version: {}\nquery: {}\n", entry.version, EscapeValue(entry.query));
  if (entry.version == 1 || !entry.hosts.empty()) {
    out += fmt::format("hosts: [{}]\n", JoinQuoted(entry.hosts));
  }
  out += fmt::format("initiator: {}\n", entry.initiator);
  if (entry.version >= 2 && !entry.settings.empty()) {
    out += fmt::format("settings: {}\n", entry.settings);
  }
  if (entry.version >= 4) {
    out += fmt::format("tracing: {}\n{}\n{}\n{}\n", entry.tracing.trace_id, entry.tracing.span_id,
                       EscapeValue(entry.tracing.state), entry.tracing.flags);
  }
  if (entry.version >= 5) {
    out += fmt::format("initial_query_id: {}\n", EscapeValue(entry.initial_query_id));
  }
  if (entry.version >= 6) out += fmt::format("is_backup_restore: {:d}\n", entry.is_backup_restore);
  if (entry.version >= 7) {
    out += fmt::format("parent: {}\n",
                       entry.parent_table_uuid.empty() ? "-" : entry.parent_table_uuid);
  }
  if (entry.version >= 8) {
    out += fmt::format("initiator_user: {}\ninitiator_roles: [{}]\n", entry.initiator_user,
                       JoinQuoted(entry.initiator_roles));
  }
  return Respell(entry.spelling, out + entry.not_understood);
}

absl::StatusOr<DdlStatus> ParseDdlStatus(std::string_view text) try {
  ValueScanner in("DDL status", text);
  DdlStatus status;
  status.code = in.NumberLine<int>();
  status.message = in.Escaped("\n");
  in.SetAside(in.Rest());
  return in.Finish(std::move(status));
} catch (...) {
  return CaughtException();
}

std::string ToString(const DdlStatus& status) {
  return Respell(status.spelling, fmt::format("{}\n{}{}", status.code, EscapeValue(status.message),
                                              status.not_understood));
}

}  // namespace zkch
