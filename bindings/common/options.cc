#include "common/options.h"

#include <boost/json.hpp>
#include <mutex>
#include <set>
#include <utility>

#include "base/near_names.h"
#include "base/status.h"
#include "zkch/keeper/path.h"
#include "zkch/model/duration.h"

namespace zkch::bindings {
namespace {

absl::StatusOr<std::string> AsIs(const std::string& text) { return text; }

// The parser keeps only the last of a repeated key, so the text has to tell.
size_t CountKeys(std::string_view text) {
  size_t keys = 0;
  bool quoted = false;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\\') {
      ++i;
    } else if (text[i] == '"') {
      quoted = !quoted;
    } else if (text[i] == ':' && !quoted) {
      ++keys;
    }
  }
  return keys;
}

// Each method leaves its target alone if the key is absent. Finish gives the first error.
class Keys {
 public:
  explicit Keys(std::string_view text) : written_(CountKeys(text)) {
    boost::system::error_code error;
    boost::json::parse_options options;
    options.allow_invalid_utf8 = true;
    const boost::json::value value = boost::json::parse(text, error, {}, options);
    if (error) {
      status_ = BadInput("the options are not valid JSON ({})", error.message());
    } else if (!value.is_object()) {
      status_ = BadInput("the options are not a JSON object");
    } else {
      object_ = value.get_object();
    }
  }

  void Flag(const char* key, bool& target) {
    const boost::json::value* value = Take(key);
    if (value == nullptr) return;
    if (!value->is_bool()) return Fail(key, "it is neither true nor false");
    target = value->get_bool();
  }

  template <typename Number>
  void Positive(const char* key, Number& target) {
    const boost::json::value* value = Take(key);
    if (value == nullptr) return;
    if (!value->is_int64() || value->get_int64() <= 0) {
      return Fail(key, "it is not a whole number above zero");
    }
    if constexpr (std::is_integral_v<Number>) {
      if (!std::in_range<Number>(value->get_int64())) return Fail(key, "it is too large");
    }
    target = static_cast<Number>(value->get_int64());
  }

  template <typename T, typename Parse>
  void One(const char* key, T& target, Parse parse) {
    if (const boost::json::value* value = Take(key)) Convert(key, *value, target, parse);
  }

  template <typename T, typename Parse>
  void List(const char* key, std::vector<T>& target, Parse parse) {
    const boost::json::value* value = Take(key);
    if (value == nullptr) return;
    if (!value->is_array()) return Fail(key, "it is not a list of strings");
    for (const boost::json::value& item : value->get_array()) {
      Convert(key, item, target.emplace_back(), parse);
    }
  }

  // A list that a program computed as empty must not pass for "everything".
  template <typename T, typename Parse>
  void Narrowing(const char* key, std::vector<T>& target, Parse parse) {
    List(key, target, parse);
    if (target.empty() && object_.contains(key)) Fail(key, "the list is empty");
  }

  // Declining every kind must not pass for naming none, which picks them all.
  void Kinds(std::initializer_list<std::pair<const char*, bool*>> kinds) {
    const char* given = nullptr;
    bool any = false;
    for (const auto& [key, target] : kinds) {
      Flag(key, *target);
      if (object_.contains(key)) given = key;
      any |= *target;
    }
    if (given != nullptr && !any) Fail(given, "no kind is picked; leave them all out to pick any");
  }

  void Require(const char* key) {
    if (!object_.contains(key)) Fail(key, "it is missing");
  }

  void Either(const char* key, const char* other) {
    if (object_.contains(key) && object_.contains(other)) {
      Fail(key, fmt::format("it does not go with \"{}\"", other));
    }
  }

  absl::Status Finish() const {
    ZKCH_RETURN_IF_ERROR(status_);
    for (const auto& field : object_) {
      const std::string key = field.key();
      if (known_.contains(key)) continue;
      return BadInput("option \"{}\" is not taken here. {}", key, SuggestNames(key, known_));
    }
    return written_ > object_.size() ? BadInput("an option is given twice") : absl::OkStatus();
  }

 private:
  const boost::json::value* Take(const char* key) {
    known_.insert(key);
    return object_.if_contains(key);
  }

  template <typename T, typename Parse>
  void Convert(const char* key, const boost::json::value& value, T& target, Parse parse) {
    if (!value.is_string()) return Fail(key, "a string is expected");
    const std::string text(value.get_string());
    if (text.empty()) return Fail(key, "an empty string is given");
    if (text.find('\0') != std::string::npos) return Fail(key, "it holds a NUL character");
    auto parsed = parse(text);
    if (!parsed.ok()) return Fail(key, Message(parsed.status()));
    target = *std::move(parsed);
  }

  void Fail(const char* key, std::string_view why) {
    status_.Update(BadInput("option \"{}\": {}", key, why));
  }

  size_t written_;
  boost::json::object object_;
  std::set<std::string> known_;
  absl::Status status_;
};

absl::StatusOr<Reader> ReaderNamed(const std::string& name) {
  if (name != "bulk" && name != "classic") return BadInput("it is neither bulk nor classic");
  return name == "bulk" ? Reader::kBulk : Reader::kClassic;
}

absl::StatusOr<Repair> RepairNamed(const std::string& name) {
  std::set<std::string> known;
  for (const Repair repair : {Repair::kClean, Repair::kDropReplica, Repair::kDropTable,
                              Repair::kDropHost, Repair::kRemoveTasks, Repair::kMarkFinished,
                              Repair::kRemoveQueueEntries, Repair::kFix, Repair::kRestore}) {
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

}  // namespace

absl::StatusOr<Source> ReadSource(std::string_view text) {
  Keys keys(text);
  Source source;
  keys.One("server", source.server, AsIs);
  keys.One("from", source.from, AsIs);
  keys.One("config", source.config, AsIs);
  keys.One("keeper", source.keeper, AsIs);
  keys.One("log_dir", source.offline.log_dir, AsIs);
  keys.One("at", source.offline.at, AsIs);

  ConnectOptions& connection = source.connection;
  keys.One("timeout", connection.timeout, ParseDuration);
  keys.One("reader", connection.reader, ReaderNamed);
  keys.Positive("max_rate", connection.max_rate);
  keys.Either("identity", "identity_file");
  keys.One("identity", connection.identity, AsIs);
  keys.One("identity_file", connection.identity, ReadIdentityFile);

  TlsOptions& tls = connection.tls;
  keys.Flag("tls", tls.enabled);
  keys.One("tls_ca", tls.ca, AsIs);
  keys.One("tls_cert", tls.certificate, AsIs);
  keys.One("tls_key", tls.key, AsIs);
  keys.One("tls_key_passphrase", tls.key_passphrase, AsIs);
  tls.enabled |= !(tls.ca + tls.certificate + tls.key + tls.key_passphrase).empty();
  TakeAsking(keys, source.clickhouse);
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
  TakeEvidence(keys, request);
  keys.Narrowing("paths", request.check.paths, NormalizePath);
  keys.Flag("include_owned", request.check.include_owned);
  keys.One("stuck_after", request.check.stuck_after, ParseDuration);
  keys.Positive("max_buffer", request.check.max_buffer);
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
  keys.Narrowing("query_logs", options.query_logs, AsIs);
  keys.One("window", options.window, ParseDuration);
  keys.One("timezone", options.timezone, AsIs);
  keys.One("margin", options.margin, ParseDuration);
  keys.Positive("cut_length", options.cut_length);
  Evidence evidence;
  TakeInventories(keys, evidence);
  for (ServerInventory& owner : evidence.inventories)
    options.inventories.push_back(std::move(owner.inventory));
  keys.List("set_aside_users", options.set_aside_users, AsIs);
  keys.List("set_aside_queries", options.set_aside_queries, AsIs);
  ZKCH_RETURN_IF_ERROR(keys.Finish());
  return std::pair(std::move(options), std::move(scan));
}

absl::StatusOr<Client> OpenWithNotes(Source source, const Control& control, Names& notes) {
  // Shared, because the connection keeps the callback and may use it later, on any thread.
  struct Notes {
    std::mutex mutex;
    Names all;
  };
  const auto kept = std::make_shared<Notes>();
  source.connection.on_note = source.offline.on_note = [kept](const std::string& note) {
    const std::lock_guard lock(kept->mutex);
    kept->all.push_back(note);
  };
  absl::StatusOr<Client> client = Client::Open(source, control);
  const std::lock_guard lock(kept->mutex);
  notes = kept->all;
  return client;
}

}  // namespace zkch::bindings
