// How the Keeper stand-in answers each request. The caller holds the mutex.
#include <absl/strings/escaping.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>

#include "keeper/jute.h"
#include "support/keeper_stand_in.h"
#include "support/proxy.h"

namespace zkch::test {
namespace {

// In the order of Operation::Type.
constexpr std::array kWriteOpcodes{Opcode::kCreate, Opcode::kDelete, Opcode::kSetData,
                                   Opcode::kCheck};

int32_t OpcodeOf(const Operation& operation) {
  return static_cast<int32_t>(kWriteOpcodes.at(static_cast<size_t>(operation.type)));
}

Acl ParseWireAcl(JuteReader& in) {
  Acl acl(in.Count(12));
  for (AclEntry& entry : acl)
    entry = {in.Int(), std::string(in.String()), std::string(in.String())};
  return acl;
}

std::optional<Operation> ParseWireWrite(int32_t opcode, JuteReader& in) {
  const auto found = std::ranges::find(kWriteOpcodes, static_cast<Opcode>(opcode));
  if (found == kWriteOpcodes.end()) return std::nullopt;
  Operation operation{static_cast<Operation::Type>(found - kWriteOpcodes.begin()),
                      std::string(in.String())};
  if (*found == Opcode::kCreate || *found == Opcode::kSetData) operation.data = in.String();
  if (*found != Opcode::kCreate) {
    operation.version = in.Int();
    return operation;
  }
  operation.acl = ParseWireAcl(in);
  const int32_t flags = in.Int();
  operation.ephemeral = (flags & 1) != 0;
  operation.sequential = (flags & 2) != 0;
  return operation;
}

// Keeper parses fields and not frames, so a byte too many spoils the next request.
bool ParsedWhole(const JuteReader& in) { return in.ok() && in.left() == 0; }

// The type of a multi's next operation, or nothing at its end.
std::optional<int32_t> NextInMulti(JuteReader& in) {
  const int32_t type = in.Int();
  const bool done = in.Byte() != 0;
  const int32_t error = in.Int();
  if (!in.ok() || (done && type == -1 && error == -1)) return std::nullopt;
  return done ? 0 : type;
}

std::string MultiHeader(int32_t type, int32_t code, bool done = false) {
  std::string bytes;
  JuteWriter(bytes).Int(type).Byte(done ? 1 : 0).Int(code);
  return bytes;
}

std::string MultiEnd() { return MultiHeader(-1, -1, /*done=*/true); }

bool AddsData(const std::vector<Operation>& operations) {
  int64_t bytes = 0;
  for (const Operation& operation : operations) {
    const auto size = static_cast<int64_t>(operation.WireSize());
    if (operation.type == Operation::Type::kRemove) {
      bytes -= size;
    } else if (operation.type != Operation::Type::kCheck) {
      bytes += size;
    }
  }
  return bytes > 0;
}

std::string DigestId(std::string_view identity) {
  std::string hash(SHA_DIGEST_LENGTH, '\0');
  SHA1(reinterpret_cast<const unsigned char*>(identity.data()), identity.size(),
       reinterpret_cast<unsigned char*>(hash.data()));
  return std::string(identity.substr(0, identity.find(':') + 1)) + absl::Base64Escape(hash);
}

}  // namespace

std::string KeeperStandIn::StatBytes(const std::string& path) {
  const Node& node = At(path).node;
  NodeStat stat = node.stat;
  if (Has(KeeperFlaw::kCzxidIsConstant)) stat.czxid = 1;
  if (Has(KeeperFlaw::kChildCountIsZero)) stat.num_children = 0;
  if (Has(KeeperFlaw::kEphemeralHasNoOwner)) stat.ephemeral_owner = 0;
  std::string bytes;
  JuteWriter out(bytes);
  out.Long(stat.czxid).Long(stat.mzxid).Long(stat.ctime_ms).Long(stat.mtime_ms);
  out.Int(stat.version).Int(stat.cversion).Int(stat.aversion).Long(stat.ephemeral_owner);
  out.Int(static_cast<int32_t>(node.data.size())).Int(stat.num_children).Long(stat.pzxid);
  return bytes;
}

KeeperStandIn::Reply KeeperStandIn::Read(const Client& client, int32_t opcode,
                                         const std::string& path, bool batched) {
  using enum KeeperFlaw;
  const auto type = static_cast<Opcode>(opcode);
  const KeeperStorage::Entry* entry = storage_.Find(path);
  if (entry == nullptr && path == "/keeper/availability_zone")
    Harm("a read of the absent " + path + ", which terminates it if it has quorum_reads");
  if (entry == nullptr) return {wire::kNoNode};
  if (Has(kSyncDoesNotCatchUp) && entry->creator != client.caller.session &&
      entry->node.stat.czxid > client.first_zxid) {
    return {wire::kNoNode};
  }
  const int32_t rights = type == Opcode::kGetAcl ? wire::kRead | wire::kAdmin : wire::kRead;
  if (type != Opcode::kExists && !storage_.Allows(client.caller, path, rights))
    return {Has(kDeniedReadLooksAbsent) ? wire::kNoNode : wire::kNoAuth};

  Reply reply;
  JuteWriter out(reply.body);
  if (type == Opcode::kGetData) {
    out.String(
        std::string_view(entry->node.data).substr(0, Has(kLargeValueIsCut) ? 4096 : SIZE_MAX));
  } else if (type == Opcode::kGetAcl) {
    out.Int(static_cast<int32_t>(entry->acl.size()));
    for (const AclEntry& item : entry->acl)
      out.Int(item.permissions).String(item.scheme).String(item.id);
  } else if (type != Opcode::kExists) {
    Names names = storage_.Children(path);
    if (batched && Has(kMultiReadOmitsAChild) && !names.empty()) names.pop_back();
    out.Int(static_cast<int32_t>(names.size()));
    for (const std::string& name : names) out.String(name);
  }
  if (type == Opcode::kGetChildren) return reply;
  reply.body += StatBytes(path);
  if (batched && Has(kMultiReadGivesWrongStat)) reply.body.back() ^= 1;
  return reply;
}

KeeperStandIn::Reply KeeperStandIn::Write(const Client& client, Operation operation,
                                          bool check_rights) {
  Reply reply;
  // Rights come first, so an operation that is bound to fail still tests them.
  if (!check_rights || storage_.Allows(client.caller, operation)) {
    reply.code = storage_.Apply(client.caller, operation);
  } else if (!Has(KeeperFlaw::kDeniedWriteLooksApplied)) {
    reply.code = wire::kNoAuth;
  }
  if (reply.code != 0) return reply;
  if (operation.type == Operation::Type::kCreate) JuteWriter(reply.body).String(operation.path);
  if (operation.type == Operation::Type::kSet) reply.body = StatBytes(operation.path);
  return reply;
}

// Nothing is applied, but the operations after the first are answered as if they had been.
std::optional<KeeperStandIn::Reply> KeeperStandIn::DeniedMultiOf2023(
    const std::vector<Operation>& operations) {
  Reply reply{0, MultiHeader(OpcodeOf(operations.front()), wire::kNoAuth)};
  for (const Operation& operation : absl::MakeSpan(operations).subspan(1)) {
    const KeeperStorage::Entry* entry = storage_.Find(operation.path);
    if (operation.type == Operation::Type::kCreate) {
      Harm("a denied multi with a later create, of " + operation.path);
      return std::nullopt;
    }
    const bool fails = entry == nullptr || (operation.type == Operation::Type::kCheck &&
                                            operation.version != kAnyVersion &&
                                            operation.version != entry->node.stat.version);
    if (fails && operation.type != Operation::Type::kRemove) {
      Harm("a denied multi with a later check or set that fails, of " + operation.path);
      return std::nullopt;
    }
    reply.body += MultiHeader(OpcodeOf(operation), 0);
    if (operation.type == Operation::Type::kSet) reply.body += StatBytes(operation.path);
  }
  reply.body += MultiEnd();
  return reply;
}

std::optional<KeeperStandIn::Reply> KeeperStandIn::Multi(const Client& client, JuteReader& in) {
  std::vector<Operation> operations;
  while (const std::optional<int32_t> type = NextInMulti(in)) {
    std::optional<Operation> operation = ParseWireWrite(*type, in);
    if (!operation) return std::nullopt;
    operations.push_back(*std::move(operation));
  }
  if (!ParsedWhole(in)) return std::nullopt;
  if (operations.empty()) {
    Harm("an empty multi, which terminates it at every restart");
    return std::nullopt;
  }
  if (memory_full_ && AddsData(operations)) return Reply{wire::kOutOfMemory};
  storage_.Begin();
  // It looks at all rights beforehand, and not again.
  const auto allowed = [&](const Operation& item) { return storage_.Allows(client.caller, item); };
  if (old() && !std::ranges::all_of(operations, allowed)) return DeniedMultiOf2023(operations);

  Reply reply;
  for (size_t i = 0; i < operations.size(); ++i) {
    const Reply result = Write(client, operations[i], /*check_rights=*/!old());
    reply.body += MultiHeader(OpcodeOf(operations[i]), 0) + result.body;
    if (result.code == 0) continue;
    if (!Has(KeeperFlaw::kMultiKeepsItsStart)) storage_.RollBack();
    const size_t culprit = Has(KeeperFlaw::kMultiBlamesItsFirst) ? 0 : i;
    reply.body.clear();
    for (size_t j = 0; j < operations.size(); ++j) {
      int32_t code = j < culprit ? 0 : wire::kRuntimeInconsistency;
      if (j == culprit) code = result.code;
      reply.body += MultiHeader(-1, code);
      JuteWriter(reply.body).Int(code);
    }
    break;
  }
  reply.body += MultiEnd();
  return reply;
}

std::optional<KeeperStandIn::Reply> KeeperStandIn::MultiRead(const Client& client, JuteReader& in) {
  using enum Opcode;
  if (!options_.multi_read) return std::nullopt;
  Reply reply;
  while (const std::optional<int32_t> opcode = NextInMulti(in)) {
    const auto type = static_cast<Opcode>(*opcode);
    if (type != kExists && type != kGetData && type != kGetChildren && type != kGetChildren2)
      return std::nullopt;
    const Reply result = Read(client, *opcode, std::string(in.String()), /*batched=*/true);
    in.Byte();
    // A failed read keeps its own type, and has no body.
    reply.body += MultiHeader(*opcode, result.code) + result.body;
    if (old() && result.code == wire::kNoAuth) reply.code = result.code;
  }
  if (!ParsedWhole(in)) return std::nullopt;
  if (reply.body.empty()) {
    Harm("an empty MultiRead");
    return std::nullopt;
  }
  reply.body += MultiEnd();
  return reply;
}

std::optional<KeeperStandIn::Reply> KeeperStandIn::Answer(Client& client, int32_t opcode,
                                                          JuteReader& in) {
  using enum Opcode;
  Reply reply;
  switch (static_cast<Opcode>(opcode)) {
    case kPing:
      break;
    case kSync:
      storage_.Begin();
      JuteWriter(reply.body).String(in.String());
      break;
    case kAuth: {
      in.Int();
      const std::string_view scheme = in.String();
      const std::string_view identity = in.String();
      if (scheme != "digest" || std::ranges::count(identity, ':') != 1)
        return Reply{wire::kAuthFailed};
      client.caller.digests.insert(DigestId(identity));
      break;
    }
    case kExists:
    case kGetData:
    case kGetChildren:
    case kGetChildren2:
      reply = Read(client, opcode, std::string(in.String()));
      in.Byte();
      break;
    case kGetAcl:
      reply = Read(client, opcode, std::string(in.String()));
      break;
    case kSetAcl: {
      Operation operation{.path = std::string(in.String())};
      operation.acl = ParseWireAcl(in);
      operation.version = in.Int();
      if (!ParsedWhole(in)) return std::nullopt;
      storage_.Begin();
      reply.code = storage_.SetAcl(client.caller, operation);
      if (reply.code == 0) reply.body = StatBytes(operation.path);
      break;
    }
    case kMulti:
      return Multi(client, in);
    case kMultiRead:
      return MultiRead(client, in);
    case kClose: {
      const int64_t session = client.caller.session;
      storage_.RemoveEphemerals(session);
      clients_.erase(session);
      return std::nullopt;
    }
    default: {
      const std::optional<Operation> operation = ParseWireWrite(opcode, in);
      if (!operation || !ParsedWhole(in)) return std::nullopt;
      if (memory_full_ && AddsData({*operation})) return Reply{wire::kOutOfMemory};
      storage_.Begin();
      return Write(client, *operation, /*check_rights=*/true);
    }
  }
  if (!ParsedWhole(in)) return std::nullopt;
  return reply;
}

}  // namespace zkch::test
