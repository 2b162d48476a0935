#include "zkch/keeper/transaction.h"

namespace zkch {

size_t Operation::WireSize() const {
  size_t bytes = path.size() + data.size() + (type == Type::kCreate ? 48 : 21);
  for (const AclEntry& entry : acl) bytes += 12 + entry.scheme.size() + entry.id.size();
  return bytes;
}

Transaction& Transaction::Create(std::string path, std::string data, Acl acl) {
  return Add({Operation::Type::kCreate, std::move(path), 0, std::move(data), std::move(acl)});
}

Transaction& Transaction::CreateEphemeral(std::string path, std::string data, Acl acl) {
  return Add({Operation::Type::kCreate, std::move(path), 0, std::move(data), std::move(acl), true});
}

Transaction& Transaction::CreateEphemeralSequential(std::string prefix, Acl acl) {
  return Add({Operation::Type::kCreate, std::move(prefix), 0, {}, std::move(acl), true, true});
}

Transaction& Transaction::Remove(std::string path, int32_t version) {
  return Add({Operation::Type::kRemove, std::move(path), version});
}

Transaction& Transaction::Set(std::string path, std::string data, int32_t version) {
  return Add({Operation::Type::kSet, std::move(path), version, std::move(data)});
}

Transaction& Transaction::Check(std::string path, int32_t version) {
  return Add({Operation::Type::kCheck, std::move(path), version});
}

Transaction& Transaction::CheckAbsent(const std::string& path) {
  return Create(path).Remove(path, kAnyVersion);
}

Transaction& Transaction::OnlyInSession(int64_t session) {
  session_ = session;
  return *this;
}

Transaction& Transaction::Add(Operation operation) {
  bytes_ += operation.WireSize();
  operations_.push_back(std::move(operation));
  return *this;
}

Transaction& Transaction::Append(Transaction other) {
  for (Operation& operation : other.operations_) Add(std::move(operation));
  if (other.session_ != 0) session_ = other.session_;
  return *this;
}

std::string ToString(const CommitResult& result) {
  using enum CommitResult::Outcome;
  switch (result.outcome) {
    case kApplied:
      return "applied";
    case kNoNode:
      return result.path + " or its parent is gone";
    case kNodeExists:
      return result.path + " exists";
    case kBadVersion:
      return result.path + " has changed";
    case kNotEmpty:
      return result.path + " has children";
    case kDenied:
      return "no permission to change " + result.path;
    case kInvalid:
      return "the change to " + result.path + " is not valid: " + result.detail;
    case kNotSent:
    case kUnknown:
      break;
  }
  return result.detail;
}

}  // namespace zkch
