#include "zkch/model/replica_address.h"

#include "base/status.h"
#include "model/value_scanner.h"
#include "zkch/model/escape.h"

namespace zkch {

absl::StatusOr<ReplicaAddress> ParseReplicaAddress(std::string_view text) try {
  ValueScanner in("replica address", text);
  ReplicaAddress address;
  in.Expect("host: ");
  address.host = in.EscapedLine();
  address.port = in.Key("port: ").NumberLine<uint16_t>();
  address.tcp_port = in.Key("tcp_port: ").NumberLine<uint16_t>();
  address.database = in.Key("database: ").EscapedLine();
  address.table = in.Key("table: ").EscapedLine();
  while (in.more()) {
    if (in.Once("scheme: ")) {
      address.scheme = in.EscapedLine();
    } else {
      in.SetAsideLine();
    }
  }
  return in.Finish(std::move(address));
} catch (...) {
  return CaughtException();
}

std::string ToString(const ReplicaAddress& address) {
  return Respell(
      address.spelling,
      fmt::format("host: {}\nport: {}\ntcp_port: {}\ndatabase: {}\ntable: {}\nscheme: {}\n{}",
                  EscapeValue(address.host), address.port, address.tcp_port,
                  EscapeValue(address.database), EscapeValue(address.table),
                  EscapeValue(address.scheme), address.not_understood));
}

absl::StatusOr<CreatorInfo> ParseCreatorInfo(std::string_view text) try {
  ValueScanner in("creator info", text);
  CreatorInfo info;
  info.table_uuid = in.Until("|");
  in.Expect("|");
  info.server_uuid = in.Until("|");
  if (!IsUuid(info.table_uuid) || !IsUuid(info.server_uuid)) in.Fail("expected two UUIDs");
  in.SetAside(in.Rest());
  return in.Finish(std::move(info));
} catch (...) {
  return CaughtException();
}

std::string ToString(const CreatorInfo& info) {
  return Respell(info.spelling,
                 fmt::format("{}|{}{}", info.table_uuid, info.server_uuid, info.not_understood));
}

std::optional<std::string> ServerUuidOf(std::string_view value) {
  constexpr std::string_view kOpening = "UUID_'";
  if (value.starts_with(kOpening) && value.substr(kOpening.size()).ends_with('\'')) {
    value = value.substr(kOpening.size(), value.size() - kOpening.size() - 1);
  }
  if (!IsUuid(value) || value.find_first_not_of("0-") == std::string_view::npos) {
    return std::nullopt;
  }
  return Lower(value);
}

}  // namespace zkch
