#include "keeper/offline/txn.h"

#include <zlib.h>

#include "keeper/file_limits.h"
#include "keeper/jute.h"
#include "zkch/keeper/path.h"

namespace zkch {
namespace {

enum class TxnType : int32_t {
  kCloseSession = -11,
  kOpenSession = -10,
  kError = -1,
  kCreate = 1,
  kDelete = 2,
  kSetData = 5,
  kSetAcl = 7,
  kCheck = 13,
  kMulti = 14,
  kCreate2 = 15,
  kReconfig = 16,
  kCreateContainer = 19,
  kDeleteContainer = 20,
  kCreateTtl = 21,
};

Acl ReadTxnAcl(JuteReader& in) {
  Acl acl;
  for (size_t count = in.Count(12); count > 0; --count) {
    acl.push_back({in.Int(), std::string(in.String()), std::string(in.String())});
  }
  return WithoutOpenAcl(std::move(acl));
}

absl::Status ParseOperation(TxnType type, JuteReader& in, Txn& txn) {
  using enum TxnChange::Type;
  switch (type) {
    case TxnType::kCreate:
    case TxnType::kCreate2:
    case TxnType::kCreateContainer:
    case TxnType::kCreateTtl: {
      TxnChange change{kCreate, in.String(), in.String()};
      change.acl = ReadTxnAcl(in);
      if (type == TxnType::kCreate || type == TxnType::kCreate2) change.ephemeral = in.Byte() != 0;
      if (in.left() > 0) change.version = in.Int();
      txn.changes.push_back(std::move(change));
      break;
    }
    case TxnType::kDelete:
    case TxnType::kDeleteContainer:
      txn.changes.push_back({kDelete, in.String()});
      break;
    case TxnType::kSetData:
    case TxnType::kReconfig:
      txn.changes.push_back({kSetData, in.String(), in.String(), in.Int()});
      break;
    case TxnType::kSetAcl: {
      const std::string_view path = in.String();
      Acl acl = ReadTxnAcl(in);
      txn.changes.push_back({kSetAcl, path, {}, in.Int(), false, std::move(acl)});
      break;
    }
    case TxnType::kCheck:
    case TxnType::kError:
    case TxnType::kOpenSession:
      break;
    default:
      return BadInput("the transaction has the unknown type {}", static_cast<int32_t>(type));
  }
  return in.ok() ? absl::OkStatus() : BadInput("the transaction is malformed");
}

absl::Status ParseMulti(JuteReader& in, Txn& txn) {
  bool failed = false;
  for (size_t count = in.Count(8); count > 0 && in.ok(); --count) {
    const auto type = static_cast<TxnType>(in.Int());
    JuteReader body(in.String());
    if (in.ok()) ZKCH_RETURN_IF_ERROR(ParseOperation(type, body, txn));
    failed = failed || type == TxnType::kError;
  }
  // The operations before the one that failed are logged as if they had been applied.
  if (failed) txn.changes.clear();
  return absl::OkStatus();
}

// The list of ephemeral nodes is optional, and so is the digest after it. A digest alone, a
// version and eight bytes, does not read as that many paths.
void ParseClosedPaths(JuteReader in, Txn& txn) {
  for (size_t count = in.Count(4); count > 0; --count) {
    const std::string_view path = in.String();
    if (!path.starts_with('/')) return txn.changes.clear();
    txn.changes.push_back({TxnChange::Type::kDelete, path});
  }
}

}  // namespace

absl::StatusOr<Txn> ParseTxn(std::string_view payload) {
  JuteReader in(payload);
  Txn txn;
  txn.session = in.Long();
  in.Int();  // The client's own number for the request.
  txn.zxid = in.Long();
  txn.time_ms = in.Long();
  const auto type = static_cast<TxnType>(in.Int());
  if (!in.ok() || txn.zxid < 0) return BadInput("the transaction's header is malformed");
  if (type == TxnType::kCloseSession) {
    txn.closes_session = true;
    ParseClosedPaths(in, txn);
  } else {
    ZKCH_RETURN_IF_ERROR(type == TxnType::kMulti ? ParseMulti(in, txn)
                                                 : ParseOperation(type, in, txn));
  }
  if (!in.ok()) return BadInput("the transaction is malformed");
  for (const TxnChange& change : txn.changes) {
    ZKCH_RETURN_IF_ERROR(CheckTreeDepth(change.path));
    ZKCH_RETURN_IF_ERROR(ValidatePath(change.path));
  }
  return txn;
}

Acl WithoutOpenAcl(Acl acl) {
  if (acl.size() == 1 && acl.front() == AclEntry{31, "world", "anyone"}) return {};
  return acl;
}

uint32_t Adler32(std::string_view bytes, uint32_t previous) {
  if (bytes.empty()) return previous;  // zlib starts anew when given a null pointer.
  return static_cast<uint32_t>(
      adler32_z(previous, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

std::string ZxidText(int64_t zxid) { return fmt::format("{:#x}", zxid); }

}  // namespace zkch
