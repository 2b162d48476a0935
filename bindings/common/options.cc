#include "common/options.h"

#include <absl/strings/escaping.h>

#include <set>
#include <utility>

#include "base/near_names.h"
#include "base/status.h"
#include "common/keys.h"
#include "zkch/keeper/path.h"
#include "zkch/model/duration.h"

namespace zkch::bindings {
namespace {

absl::StatusOr<std::string> AsIs(const std::string& text) { return text; }

absl::StatusOr<Reader> ReaderNamed(const std::string& name) {
  if (name != "bulk" && name != "classic") return BadInput("it is neither bulk nor classic");
  return name == "bulk" ? Reader::kBulk : Reader::kClassic;
}

absl::StatusOr<Repair> RepairNamed(const std::string& name) {
  std::set<std::string> known;
  for (const Repair repair :
       {Repair::kClean, Repair::kDropReplica, Repair::kDropTable, Repair::kDropHost,
        Repair::kRemoveTasks, Repair::kMarkFinished, Repair::kRemoveQueueEntries, Repair::kFix,
        Repair::kRestore, Repair::kSet, Repair::kCreate, Repair::kRemove}) {
    if (ToString(repair) == name) return repair;
    known.emplace(ToString(repair));
  }
  return BadInput("'{}' is not a repair. {}", name, SuggestNames(name, known));
}

void TakeInventories(Keys& keys, Evidence& evidence) {
  std::vector<std::string> given;
  keys.List("inventories", given, [&](const std::string& text) -> absl::StatusOr<std::string> {
    ZKCH_RETURN_IF_ERROR(AddInventory(text, evidence));
    return text;
  });
}

void TakeAsking(Keys& keys, AskOptions& options) {
  keys.Narrowing("clickhouse", options.urls, AsIs);
  keys.Either("clickhouse_user", "clickhouse_identity_file");
  keys.Either("clickhouse_password", "clickhouse_identity_file");
  keys.One("clickhouse_user", options.user, AsIs);
  keys.One("clickhouse_password", options.password, AsIs);
  keys.One("clickhouse_identity_file", options.identity_file, AsIs);
  keys.One("clickhouse_ca", options.ca, AsIs);
  keys.One("clickhouse_timeout", options.timeout, ParseDuration);
}

void TakeScope(Keys& keys, ScanOptions& scan) {
  keys.One("root", scan.root, NormalizePath);
  keys.List("exclude", scan.exclude, NormalizePath);
}

void TakeEvidence(Keys& keys, Request& request) {
  TakeScope(keys, request.scan);
  Evidence& evidence = request.check.evidence;
  keys.List("gone_hosts", evidence.gone_hosts, ParseServerName);
  keys.List("gone_replicas", evidence.gone_replicas, AsIs);
  keys.List("host_aliases", evidence.aliases, ParseHostAlias);
  TakeInventories(keys, evidence);
  keys.One("min_age", request.check.min_age, ParseDuration);
  keys.One("tables_root", request.check.tables_root, NormalizePath);
}

// Only the keys that the repair obeys: any other would look like a limit and not be one.
void TakeTargets(Keys& keys, Request& request) {
  const Repair repair = request.repair;
  if (repair == Repair::kDropHost || repair == Repair::kMarkFinished) {
    keys.Narrowing("hosts", request.hosts, ParseServerName);
  }
  if (repair == Repair::kFix) keys.One("stuck_after", request.check.stuck_after, ParseDuration);
  if (repair == Repair::kClean || repair == Repair::kDropHost || repair == Repair::kFix) {
    return keys.Narrowing("paths", request.check.paths, NormalizePath);
  }
  keys.Narrowing("targets", request.targets, AsIs);
  if (repair == Repair::kDropReplica || repair == Repair::kDropTable) return;

  Selector& select = request.select;
  keys.One("queue", request.queue, NormalizePath);
  keys.One("older_than", select.older_than, ParseDuration);
  if (repair == Repair::kRemoveQueueEntries) {
    return keys.Narrowing("types", select.types, ParseLogEntryType);
  }
  keys.Kinds({{"finished", &select.finished},
              {"abandoned", &select.abandoned},
              {"tombstones", &select.tombstones}});
}

void TakeRestore(Keys& keys, Request& request) {
  keys.Require("source");
  keys.One("source", request.source.path, AsIs);
  keys.One("log_dir", request.source.log_dir, AsIs);
  keys.One("at", request.source.at, AsIs);
  keys.Narrowing("targets", request.targets, NormalizePath);
  keys.List("exclude", request.scan.exclude, NormalizePath);
}

absl::StatusOr<std::string> FromBase64(const std::string& text) {
  std::string bytes;
  if (!absl::Base64Unescape(text, &bytes)) return BadInput("it is not base64");
  return bytes;
}

void TakeEdit(Keys& keys, Request& request) {
  TakeScope(keys, request.scan);
  keys.Narrowing("targets", request.targets, NormalizePath);
  if (request.repair == Repair::kRemove) return keys.Flag("recursive", request.recursive);
  if (request.repair == Repair::kCreate) keys.Flag("parents", request.recursive);
  if (request.repair == Repair::kSet && !keys.Has("value_base64")) keys.Require("value");
  keys.Either("value", "value_base64");
  keys.Bytes("value", request.value);
  keys.One("value_base64", request.value, FromBase64);
}

void TakeSource(Keys& keys, Source& source) {
  keys.One("server", source.server, AsIs);
  keys.One("from", source.from, AsIs);
  keys.One("config", source.config, AsIs);
  keys.One("keeper", source.keeper, AsIs);
  keys.Flag("writable", source.writable);
  keys.One("log_dir", source.offline.log_dir, AsIs);
  keys.One("at", source.offline.at, AsIs);

  ConnectOptions& connection = source.connection;
  keys.One("timeout", connection.timeout, ParseDuration);
  keys.One("reader", connection.reader, ReaderNamed);
  keys.Positive("max_rate", connection.max_rate);
  keys.Either("identity", "identity_file");
  keys.One("identity", connection.identity, AsIs);
  keys.One("identity_file", connection.identity, ReadIdentityFile);
  keys.One("keeper_password", connection.password, AsIs);

  TlsOptions& tls = connection.tls;
  keys.Flag("tls", tls.enabled);
  keys.One("tls_ca", tls.ca, AsIs);
  keys.One("tls_cert", tls.certificate, AsIs);
  keys.One("tls_key", tls.key, AsIs);
  keys.One("tls_key_passphrase", tls.key_passphrase, AsIs);
  tls.enabled |= !(tls.ca + tls.certificate + tls.key + tls.key_passphrase).empty();
  TakeAsking(keys, source.clickhouse);
}

void TakeCheck(Keys& keys, Request& request) {
  TakeEvidence(keys, request);
  keys.Narrowing("paths", request.check.paths, NormalizePath);
  keys.Flag("include_owned", request.check.include_owned);
  keys.One("stuck_after", request.check.stuck_after, ParseDuration);
  keys.Positive("max_buffer", request.check.max_buffer);
  keys.Positive("max_entries", request.check.max_entries);
}

void TakeLifecycle(Keys& keys, LifecycleOptions& options) {
  keys.Narrowing("query_logs", options.query_logs, AsIs);
  keys.One("window", options.window, ParseDuration);
  keys.One("timezone", options.timezone, AsIs);
  keys.One("margin", options.margin, ParseDuration);
  keys.Positive("cut_length", options.cut_length);
  keys.List("set_aside_users", options.set_aside_users, AsIs);
  keys.List("set_aside_queries", options.set_aside_queries, AsIs);
}

absl::StatusOr<Format> FormatNamed(const std::string& name) {
  if (name != "text" && name != "json") return BadInput("it is neither text nor json");
  return name == "text" ? Format::kText : Format::kJson;
}

absl::StatusOr<AclReading> AclReadingNamed(const std::string& name) {
  if (name == "sample") return AclReading::kSample;
  if (name == "all") return AclReading::kAll;
  if (name == "none") return AclReading::kNone;
  return BadInput("it is not sample, all or none");
}

// Every key of every view. The view's own list has narrowed them.
void TakeView(Keys& keys, ViewRequest& view) {
  Request asked;
  TakeCheck(keys, asked);
  view.scan = std::move(asked.scan);
  view.check = std::move(asked.check);
  TakeLifecycle(keys, view.lifecycle);
  if (keys.Takes("source")) TakeRestore(keys, view.restore);
  keys.List("accept", view.restore.waivers, ParseWaiver);

  keys.One("format", view.format, FormatNamed);
  keys.One("acls", view.acls, AclReadingNamed);
  keys.One("interval", view.interval, ParseDuration);
  keys.One("wait_limit", view.wait_limit, ParseDuration);
  keys.One("lineage", view.lineage, AsIs);
  keys.Narrowing("tables", view.tables, AsIs);
  keys.Narrowing("hosts", view.hosts, ParseServerName);
  std::optional<ServerName> host;
  keys.One("host", host, ParseServerName);
  if (host) view.hosts = {*host};
  keys.Object("before", view.before, ReadSource);
  keys.Positive("tail", view.tail);
  keys.Positive("top", view.top);
  keys.Positive("max_busy_percent", view.max_busy_percent);
  for (const auto& [key, text] : {std::pair{"table", &view.table},
                                  {"path", &view.path},
                                  {"sql", &view.sql},
                                  {"replica", &view.replica},
                                  {"output", &view.output},
                                  {"journal_dir", &view.journal_dir}}) {
    keys.One(key, *text, AsIs);
  }
  for (const auto& [key, flag] : {std::pair{"verbose", &view.verbose},
                                  {"all", &view.all},
                                  {"with_stats", &view.with_stats},
                                  {"recursive", &view.recursive},
                                  {"raw", &view.raw},
                                  {"follow", &view.follow},
                                  {"wait", &view.wait},
                                  {"exact", &view.exact},
                                  {"apply", &view.apply}}) {
    keys.Flag(key, *flag);
  }
}

}  // namespace

absl::StatusOr<Source> ReadSource(std::string_view text) {
  Keys keys(text);
  Source source;
  TakeSource(keys, source);
  ZKCH_RETURN_IF_ERROR(keys.Finish());
  return source;
}

absl::StatusOr<ScanOptions> ReadScanOptions(std::string_view text) {
  Keys keys(text);
  ScanOptions scan;
  TakeScope(keys, scan);
  ZKCH_RETURN_IF_ERROR(keys.Finish());
  return scan;
}

absl::StatusOr<Request> ReadCheckOptions(std::string_view text) {
  Keys keys(text);
  Request request;
  TakeCheck(keys, request);
  ZKCH_RETURN_IF_ERROR(keys.Finish());
  return request;
}

absl::StatusOr<Request> ReadRequest(std::string_view text) {
  Keys keys(text);
  Request request;
  keys.Require("command");
  keys.One("command", request.repair, RepairNamed);
  if (request.repair == Repair::kRestore) {
    TakeRestore(keys, request);
  } else if (request.repair == Repair::kSet || request.repair == Repair::kCreate ||
             request.repair == Repair::kRemove) {
    TakeEdit(keys, request);
  } else {
    TakeTargets(keys, request);
    TakeEvidence(keys, request);
  }
  keys.List("accept", request.waivers, ParseWaiver);
  ZKCH_RETURN_IF_ERROR(keys.Finish());
  return request;
}

absl::StatusOr<RunOptions> ReadRunOptions(std::string_view text) {
  Keys keys(text);
  RunOptions run;
  keys.One("journal", run.journal, AsIs);
  keys.Positive("max_transaction_bytes", run.max_transaction_bytes);
  ZKCH_RETURN_IF_ERROR(keys.Finish());
  return run;
}

absl::StatusOr<std::pair<LifecycleOptions, ScanOptions>> ReadLifecycleOptions(
    std::string_view text) {
  Keys keys(text);
  LifecycleOptions options;
  ScanOptions scan;
  TakeScope(keys, scan);
  TakeLifecycle(keys, options);
  Evidence evidence;
  TakeInventories(keys, evidence);
  for (ServerInventory& owner : evidence.inventories)
    options.inventories.push_back(std::move(owner.inventory));
  ZKCH_RETURN_IF_ERROR(keys.Finish());
  return std::pair(std::move(options), std::move(scan));
}

absl::StatusOr<UndoScope> ReadUndoScope(std::string_view text) {
  Keys keys(text);
  UndoScope scope;
  keys.Narrowing("paths", scope.paths, NormalizePath);
  keys.List("exclude", scope.exclude, NormalizePath);
  ZKCH_RETURN_IF_ERROR(keys.Finish());
  return scope;
}

absl::StatusOr<ViewRequest> ReadViewRequest(std::string_view name, std::string_view text,
                                            Source* source) {
  ZKCH_ASSIGN_OR_RETURN(ViewInfo info, FindView(name));
  Keys keys(text);
  if (source != nullptr) TakeSource(keys, *source);
  keys.Only(std::move(info.options));
  ViewRequest view{.name = std::string(name), .format = Format::kJson};
  TakeView(keys, view);
  ZKCH_RETURN_IF_ERROR(keys.Finish());
  return view;
}

}  // namespace zkch::bindings
