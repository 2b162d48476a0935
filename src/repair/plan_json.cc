#include "repair/plan_json.h"

#include <absl/strings/escaping.h>
#include <zlib.h>

#include <algorithm>
#include <array>

#include "base/status.h"
#include "base/text.h"
#include "check/reasons_json.h"
#include "keeper/node_json.h"
#include "repair/action_kind.h"
#include "repair/reencoding.h"
#include "zkch/keeper/path.h"
#include "zkch/sql/secrets.h"

namespace zkch {
namespace {

constexpr int kPlanVersion = 1;

template <typename Enum>
using Named = std::pair<Enum, std::string_view>;

constexpr std::array<Named<Repair>, 12> kRepairNames{{
    {Repair::kClean, "clean"},
    {Repair::kDropReplica, "drop-replica"},
    {Repair::kDropTable, "drop-table"},
    {Repair::kDropHost, "drop-host"},
    {Repair::kRemoveTasks, "remove-tasks"},
    {Repair::kMarkFinished, "mark-finished"},
    {Repair::kRemoveQueueEntries, "remove-queue-entries"},
    {Repair::kSet, "set"},
    {Repair::kCreate, "create"},
    {Repair::kRemove, "rm"},
    {Repair::kFix, "fix"},
    {Repair::kRestore, "restore"},
}};
constexpr std::array<Named<Edit::Type>, 3> kEditNames{
    {{Edit::Type::kCreate, "create"}, {Edit::Type::kSet, "set"}, {Edit::Type::kRemove, "remove"}}};

absl::Status NotKnown(const std::string& name) {
  return BadInput("'{}' is not something that this zkch can do", name);
}

template <typename Enum, size_t N>
absl::StatusOr<Enum> EnumNamed(const std::array<Named<Enum>, N>& names, const std::string& name) {
  const auto found = std::ranges::find(names, name, &Named<Enum>::second);
  if (found == names.end()) return NotKnown(name);
  return found->first;
}

template <typename Enum, size_t N>
std::string_view NameOfEnum(const std::array<Named<Enum>, N>& names, Enum value) {
  return names
      .at(static_cast<size_t>(std::ranges::find(names, value, &Named<Enum>::first) - names.begin()))
      .second;
}

absl::StatusOr<Action::Type> ActionTypeNamed(const std::string& name) {
  for (const Action::Type type : AllActionTypes()) {
    if (ToString(type) == name) return type;
  }
  return NotKnown(name);
}

void EncodeValue(const std::string& value, Secrets secrets, json::object& object) {
  if (secrets == Secrets::kWithheld && MaskSecrets(value) != value) {
    object["value_withheld"] = true;
  } else if (IsUtf8(value)) {
    object["value"] = value;
  } else {
    object["value_base64"] = absl::Base64Escape(value);
  }
}

absl::StatusOr<std::string> DecodeValue(JsonFields& fields) {
  if (fields.Has("value_withheld")) {
    return BadInput("the value holds a secret, so it was not printed; save the plan {}",
                    FlagOr("with --plan", "to a file"));
  }
  return ParseBytes(fields, "value");
}

template <typename T, typename Function>
json::array EncodeEach(const std::vector<T>& items, const Function& encode) {
  json::array array;
  for (const T& item : items) array.emplace_back(encode(item));
  return array;
}

template <typename T>
json::array EncodeAsText(const std::vector<T>& items) {
  return EncodeEach(items, [](const T& item) { return ToString(item); });
}

template <typename Input, typename T, typename Function>
absl::Status DecodeEach(const std::vector<Input>& inputs, std::vector<T>& out,
                        const Function& decode) {
  for (const Input& input : inputs) {
    ZKCH_ASSIGN_OR_RETURN(out.emplace_back(), decode(input));
  }
  return absl::OkStatus();
}

json::object EncodeInventory(const ServerInventory& owner) {
  const auto encode_item = [](const InventoryItem& item) {
    return json::object{{"state", ToString(item.state)},
                        {"database", item.database},
                        {"table", item.table},
                        {"uuid", item.uuid},
                        {"path", item.path},
                        {"replica", item.replica}};
  };
  const Inventory& inventory = owner.inventory;
  json::object object{{"server", ToString(owner.server)},
                      {"source", inventory.source},
                      {"taken_ms", inventory.taken_ms},
                      {"items", EncodeEach(inventory.items, encode_item)}};
  if (inventory.databases) object["databases"] = JsonStrings(*inventory.databases);
  if (inventory.origin != Inventory::Origin::kGiven) object["asked"] = true;
  if (!inventory.blind_spot.empty()) object["blind_spot"] = inventory.blind_spot;
  if (inventory.no_detached_database) object["no_detached_database"] = true;
  if (inventory.other_tables) {
    object["other_tables"] = EncodeEach(*inventory.other_tables, encode_item);
  }
  if (!inventory.server_uuid.empty()) object["server_uuid"] = inventory.server_uuid;
  return object;
}

absl::StatusOr<InventoryItem> DecodeInventoryItem(const json::object* object) {
  JsonFields fields(*object);
  const std::optional<InventoryItem::State> state = ParseItemState(fields.String("state"));
  if (!state) return BadInput("the state of an inventory's item is not known");
  InventoryItem item{*state,
                     fields.String("database"),
                     fields.String("table"),
                     fields.String("uuid"),
                     fields.String("path"),
                     fields.String("replica")};
  ZKCH_RETURN_IF_ERROR(fields.status());
  return item;
}

absl::StatusOr<ServerInventory> DecodeInventory(const json::object* object) {
  JsonFields fields(*object);
  Inventory inventory{fields.String("source"), fields.Int("taken_ms")};
  if (fields.Has("databases")) inventory.databases = fields.Strings("databases");
  if (fields.Has("asked")) inventory.origin = Inventory::Origin::kAskedEarlier;
  if (fields.Has("blind_spot")) inventory.blind_spot = fields.String("blind_spot");
  if (fields.Has("no_detached_database"))
    inventory.no_detached_database = fields.Bool("no_detached_database");
  ZKCH_RETURN_IF_ERROR(DecodeEach(fields.Objects("items"), inventory.items, DecodeInventoryItem));
  if (fields.Has("other_tables")) {
    ZKCH_RETURN_IF_ERROR(DecodeEach(fields.Objects("other_tables"),
                                    inventory.other_tables.emplace(), DecodeInventoryItem));
  }
  if (fields.Has("server_uuid")) inventory.server_uuid = fields.String("server_uuid");
  ZKCH_ASSIGN_OR_RETURN(ServerName server, ParseServerName(fields.String("server")));
  ZKCH_RETURN_IF_ERROR(fields.status());
  return ServerInventory{std::move(server), std::move(inventory)};
}

json::object EncodeRequest(const Request& request, Secrets secrets) {
  const Selector& select = request.select;
  const Evidence& evidence = request.check.evidence;
  json::object selector{{"finished", select.finished},
                        {"abandoned", select.abandoned},
                        {"tombstones", select.tombstones},
                        {"types", EncodeEach(select.types, TypeName)}};
  if (select.older_than) selector["older_than_ms"] = absl::ToInt64Milliseconds(*select.older_than);
  json::object object{{"command", ToString(request.repair)},
                      {"targets", JsonStrings(request.targets)},
                      {"hosts", EncodeAsText(request.hosts)},
                      {"queue", request.queue},
                      {"select", selector},
                      {"root", request.scan.root},
                      {"exclude", JsonStrings(request.scan.exclude)},
                      {"paths", JsonStrings(request.check.paths)},
                      {"min_age_ms", absl::ToInt64Milliseconds(request.check.min_age)},
                      {"tables_root", request.check.tables_root},
                      {"gone_hosts", EncodeAsText(evidence.gone_hosts)},
                      {"gone_replicas", JsonStrings(evidence.gone_replicas)},
                      {"host_aliases", EncodeAsText(evidence.aliases)},
                      {"accept", EncodeAsText(request.waivers)}};
  if (!evidence.inventories.empty())
    object["inventories"] = EncodeEach(evidence.inventories, EncodeInventory);
  if (request.repair == Repair::kFix || request.check.stuck_after != CheckOptions().stuck_after)
    object["stuck_after_ms"] = absl::ToInt64Milliseconds(request.check.stuck_after);
  if (IsEdit(request.repair)) {
    object["recursive"] = request.recursive;
    EncodeValue(request.value, secrets, object);
  }
  if (const RestoreSource& source = request.source; request.repair == Repair::kRestore) {
    object["source"] = json::object{{"path", source.path},
                                    {"log_dir", source.log_dir},
                                    {"at", source.at},
                                    {"checksum", source.checksum}};
  }
  return object;
}

absl::StatusOr<Request> DecodeRequest(const json::object& object) {
  JsonFields fields(object);
  JsonFields selector(fields.Object("select"));
  Request request;
  Evidence& evidence = request.check.evidence;
  request.targets = fields.Strings("targets");
  request.queue = fields.String("queue");
  request.select = {selector.Bool("finished"), selector.Bool("abandoned"),
                    selector.Bool("tombstones")};
  if (selector.Has("older_than_ms")) {
    request.select.older_than = absl::Milliseconds(selector.Int("older_than_ms"));
  }
  request.scan = {fields.String("root"), fields.Strings("exclude")};
  request.check.paths = fields.Strings("paths");
  request.check.min_age = absl::Milliseconds(fields.Int("min_age_ms"));
  request.check.tables_root = fields.String("tables_root");
  evidence.gone_replicas = fields.Strings("gone_replicas");
  ZKCH_RETURN_IF_ERROR(
      DecodeEach(selector.Strings("types"), request.select.types, ParseLogEntryType));
  ZKCH_RETURN_IF_ERROR(DecodeEach(fields.Strings("hosts"), request.hosts, ParseServerName));
  ZKCH_RETURN_IF_ERROR(
      DecodeEach(fields.Strings("gone_hosts"), evidence.gone_hosts, ParseServerName));
  ZKCH_RETURN_IF_ERROR(
      DecodeEach(fields.Strings("host_aliases"), evidence.aliases, ParseHostAlias));
  ZKCH_RETURN_IF_ERROR(DecodeEach(fields.Strings("accept"), request.waivers, ParseWaiver));
  if (fields.Has("inventories")) {
    ZKCH_RETURN_IF_ERROR(
        DecodeEach(fields.Objects("inventories"), evidence.inventories, DecodeInventory));
  }
  if (fields.Has("stuck_after_ms"))
    request.check.stuck_after = absl::Milliseconds(fields.Int("stuck_after_ms"));
  if (fields.Has("recursive")) {
    request.recursive = fields.Bool("recursive");
    ZKCH_ASSIGN_OR_RETURN(request.value, DecodeValue(fields));
  }
  if (fields.Has("source")) {
    JsonFields source(fields.Object("source"));
    request.source = {source.String("path"), source.String("log_dir"), source.String("at"),
                      source.String("checksum")};
    ZKCH_RETURN_IF_ERROR(source.status());
  }
  const std::string command = fields.String("command");
  ZKCH_RETURN_IF_ERROR(fields.status());
  ZKCH_RETURN_IF_ERROR(selector.status());
  ZKCH_ASSIGN_OR_RETURN(request.repair, EnumNamed(kRepairNames, command));
  return request;
}

json::object EncodeAction(const Action& action, Secrets secrets) {
  const auto encode_premise = [](const Premise& premise) {
    return json::object{
        {"path", premise.path}, {"czxid", premise.czxid}, {"version", premise.version}};
  };
  json::object object{{"type", ToString(action.type)},
                      {"path", action.path},
                      {"summary", action.summary},
                      {"details", JsonStrings(action.details)},
                      {"hosts", JsonStrings(action.hosts)},
                      {"nodes", JsonStrings(action.nodes)},
                      {"tables", JsonStrings(action.tables)},
                      {"lost_parts", JsonStrings(action.lost_parts)},
                      {"czxid", action.czxid},
                      {"judged_zxid", action.judged_zxid},
                      {"premises", EncodeEach(action.premises, encode_premise)}};
  if (action.unlisted_lost_parts > 0) object["unlisted_lost_parts"] = action.unlisted_lost_parts;
  if (KindOf(action.type).phase == Phase::kFixes) object["target"] = action.target;
  if (!action.loss.empty()) object["loss"] = action.loss;
  if (!action.entries.empty()) object["entries"] = JsonStrings(action.entries);
  if (action.edit) {
    object["edit"] = NameOfEnum(kEditNames, action.edit->type);
    EncodeValue(action.edit->value, secrets, object);
  }
  return object;
}

absl::StatusOr<Premise> DecodePremise(const json::object* object) {
  JsonFields fields(*object);
  Premise premise{fields.String("path"), fields.Int("czxid"), fields.Int32("version")};
  ZKCH_RETURN_IF_ERROR(fields.status());
  return premise;
}

absl::StatusOr<Action> DecodeAction(const json::object* object) {
  JsonFields fields(*object);
  Action action{.path = fields.String("path"),
                .czxid = fields.Int("czxid"),
                .judged_zxid = fields.Int("judged_zxid"),
                .hosts = fields.Strings("hosts"),
                .nodes = fields.Strings("nodes"),
                .tables = fields.Strings("tables"),
                .lost_parts = fields.Strings("lost_parts"),
                .summary = fields.String("summary"),
                .details = fields.Strings("details")};
  ZKCH_RETURN_IF_ERROR(DecodeEach(fields.Objects("premises"), action.premises, DecodePremise));
  if (fields.Has("unlisted_lost_parts"))
    action.unlisted_lost_parts = fields.Int("unlisted_lost_parts");
  if (fields.Has("target")) action.target = fields.Int("target");
  if (fields.Has("loss")) action.loss = fields.String("loss");
  if (fields.Has("entries")) action.entries = fields.Strings("entries");
  if (fields.Has("edit")) {
    ZKCH_ASSIGN_OR_RETURN(action.edit.emplace().type, EnumNamed(kEditNames, fields.String("edit")));
    ZKCH_ASSIGN_OR_RETURN(action.edit->value, DecodeValue(fields));
  }
  const std::string type = fields.String("type");
  ZKCH_RETURN_IF_ERROR(fields.status());
  ZKCH_RETURN_IF_ERROR(ValidatePath(action.path));
  ZKCH_ASSIGN_OR_RETURN(action.type, ActionTypeNamed(type));
  if (action.type == Action::Type::kEdit && (!action.edit))
    return BadInput("an edit is incomplete");
  return action;
}

absl::StatusOr<FollowUp> DecodeFollowUp(const json::object* object) {
  JsonFields fields(*object);
  FollowUp statement{fields.String("host"), fields.String("sql")};
  ZKCH_RETURN_IF_ERROR(fields.status());
  return statement;
}

template <typename T>
absl::StatusOr<T> DecodeReason(const json::object* object) {
  JsonFields fields(*object);
  T item{fields.String("path"), fields.String("reason")};
  if constexpr (std::is_same_v<T, Refusal>) {
    if (fields.Has("code")) item.code = fields.String("code");
  }
  ZKCH_RETURN_IF_ERROR(fields.status());
  return item;
}

absl::StatusOr<NextStep> DecodeNextStep(const json::object* object) {
  JsonFields fields(*object);
  NextStep step{fields.String("why"), fields.String("command")};
  ZKCH_RETURN_IF_ERROR(fields.status());
  return step;
}

absl::StatusOr<Plan> DecodePlanFields(const json::object& object) {
  JsonFields fields(object);
  if (fields.Int("zkch_plan") != kPlanVersion) return BadInput("this is not a zkch plan");
  Plan plan;
  JsonFields ensemble(fields.Object("ensemble"));
  plan.ensemble = {ensemble.String("chroot"), ensemble.String("path"), ensemble.Int("czxid"),
                   ensemble.Int("ctime_ms")};
  plan.created_ms = fields.Int("created_ms");
  plan.notes = fields.Strings("notes");
  plan.warnings = fields.Strings("warnings");
  ZKCH_ASSIGN_OR_RETURN(plan.request, DecodeRequest(fields.Object("request")));
  ZKCH_RETURN_IF_ERROR(DecodeEach(fields.Objects("actions"), plan.actions, DecodeAction));
  ZKCH_RETURN_IF_ERROR(
      DecodeEach(fields.Objects("refusals"), plan.refusals, DecodeReason<Refusal>));
  ZKCH_RETURN_IF_ERROR(DecodeEach(fields.Objects("blockers"), plan.blockers, DecodeReason<Gap>));
  ZKCH_RETURN_IF_ERROR(DecodeEach(fields.Objects("skipped"), plan.skipped, DecodeReason<Refusal>));
  ZKCH_RETURN_IF_ERROR(DecodeEach(fields.Objects("gaps"), plan.gaps, DecodeReason<Gap>));
  if (fields.Has("next"))
    ZKCH_RETURN_IF_ERROR(DecodeEach(fields.Objects("next"), plan.next, DecodeNextStep));
  if (fields.Has("sql"))
    ZKCH_RETURN_IF_ERROR(DecodeEach(fields.Objects("sql"), plan.sql, DecodeFollowUp));
  ZKCH_RETURN_IF_ERROR(fields.status());
  ZKCH_RETURN_IF_ERROR(ensemble.status());
  return plan;
}

// Over the canonical text, so that a change of layout or line endings is not an edit.
std::string ChecksumOf(json::object object) {
  json::object covered;
  for (auto& field : object) {
    if (field.key() != "checksum") covered[field.key()] = std::move(field.value());
  }
  // Through the parser once, because printing replaces bytes that are not UTF-8.
  const absl::StatusOr<json::object> printed = ParseJsonObject(JsonLine(covered));
  return fmt::format("{:08x}", Checksum(JsonLine(printed.value_or(covered))));
}

}  // namespace

std::string_view ToString(Repair repair) { return NameOfEnum(kRepairNames, repair); }

uint32_t Checksum(std::string_view bytes, uint32_t previous) {
  return static_cast<uint32_t>(
      crc32_z(previous, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

json::object EncodePlan(const Plan& plan, Secrets secrets) {
  const auto encode_action = [&](const Action& action) { return EncodeAction(action, secrets); };
  const EnsembleIdentity& ensemble = plan.ensemble;
  json::object object{{"zkch_plan", kPlanVersion},
                      {"created_ms", plan.created_ms},
                      {"ensemble", json::object{{"chroot", ensemble.chroot},
                                                {"path", ensemble.path},
                                                {"czxid", ensemble.czxid},
                                                {"ctime_ms", ensemble.ctime_ms}}},
                      {"request", EncodeRequest(plan.request, secrets)},
                      {"actions", EncodeEach(plan.actions, encode_action)},
                      {"refusals", EncodeRefusals(plan.refusals)},
                      {"blockers", EncodeGaps(plan.blockers)},
                      {"skipped", EncodeRefusals(plan.skipped)},
                      {"gaps", EncodeGaps(plan.gaps)},
                      {"notes", JsonStrings(plan.notes)},
                      {"warnings", JsonStrings(plan.warnings)}};
  if (!plan.next.empty()) {
    object["next"] = EncodeEach(plan.next, [](const NextStep& step) {
      return json::object{{"why", step.why}, {"command", step.command}};
    });
  }
  if (plan.request.repair == Repair::kFix) {
    object["sql"] = EncodeEach(plan.sql, [](const FollowUp& statement) {
      return json::object{{"host", statement.host}, {"sql", statement.sql}};
    });
  }
  AddExactNumbers(object);
  const std::string checksum = ChecksumOf(object);
  object["checksum"] = checksum;
  return object;
}

absl::StatusOr<Plan> DecodePlan(const json::object& object) {
  JsonFields fields(object);
  if (!fields.Has("zkch_plan")) return BadInput("this is not a zkch plan");
  if (const json::value& version = object.at("zkch_plan");
      version.is_int64() && version.get_int64() != kPlanVersion) {
    return BadInput("the plan has format version {}, and this zkch reads version {}",
                    version.get_int64(), kPlanVersion);
  }
  const std::string checksum = fields.String("checksum");
  if (fields.status().ok() && checksum == ChecksumOf(object)) return DecodePlanFields(object);

  // Another JSON library may have written it. The checksum is over this one's form.
  json::object restored = object;
  RestoreIntegers(restored);
  absl::StatusOr<Plan> plan = DecodePlanFields(restored);
  if (plan.ok()) OrderKeysLike(EncodePlan(*plan), restored);
  if (plan.ok() && checksum == ChecksumOf(restored)) return plan;
  return BadInput("the plan was edited or damaged: its checksum does not match. Make a new one");
}

}  // namespace zkch
