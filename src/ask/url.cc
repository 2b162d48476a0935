#include "ask/url.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <arpa/inet.h>
#include <re2/re2.h>

#include "base/status.h"
#include "base/text.h"

namespace zkch::ask {
namespace {

// Captures the host and the port.
const RE2& UrlPattern() {
  static const RE2 pattern(
      R"((?i:https?)://((?:[\w.-]|\{host\})+|\[[0-9a-fA-F:.]+\])(?::(\d+))?(?:/(?:[\w./~%-]|\{host\})*)?)");
  return pattern;
}

bool IsIpv6Address(const std::string& host) {
  in6_addr address{};
  return host.find('\0') == std::string::npos && inet_pton(AF_INET6, host.c_str(), &address) == 1;
}

}  // namespace

absl::Status CheckUrl(std::string_view url) {
  if (url.find_first_of("@?") != std::string_view::npos) {
    return BadInput(
        "a ClickHouse URL takes no user, password or parameters; put USER:PASSWORD in "
        "--clickhouse-identity-file{}",
        FlagOr(", or set CLICKHOUSE_USER and CLICKHOUSE_PASSWORD", ""));
  }
  std::string host;
  std::string port;
  if (RE2::FullMatch(std::string(url), UrlPattern(), &host, &port) &&
      (port.empty() || ParseInt<uint16_t>(port).value_or(0) != 0)) {
    return absl::OkStatus();
  }
  return BadInput(
      "a ClickHouse URL has the form http[s]://HOST[:PORT][/PATH], such as 'http://{{host}}:8123'");
}

std::string HostOfUrl(std::string_view url) {
  std::string host;
  RE2::FullMatch(std::string(url), UrlPattern(), &host);
  return host.starts_with('[') ? host.substr(1, host.size() - 2) : host;
}

bool IsPlainHost(const std::string& host) {
  static const RE2 name(R"(\w[\w-]*(?:\.\w[\w-]*)*\.?)");
  return host.size() <= 253 && (RE2::FullMatch(host, name) || IsIpv6Address(host));
}

std::optional<std::string> UrlForHost(std::string_view pattern, const std::string& host) {
  if (!IsPlainHost(host)) return std::nullopt;
  std::string url = absl::StrReplaceAll(
      std::string(pattern),
      {{std::string(kEveryHost), IsIpv6Address(host) ? "[" + host + "]" : Lower(host)}});
  if (!CheckUrl(url).ok()) return std::nullopt;
  return url;
}

std::string UrlOfQuery(std::string_view url, std::string_view sql) {
  std::string whole(url);
  if (whole.find('/', whole.find("//") + 2) == std::string::npos) whole += '/';
  whole += "?query=";
  for (const char c : sql) {
    if (absl::ascii_isalnum(c) || c == '_' || c == '.') {
      whole += c;
    } else {
      whole += fmt::format("%{:02X}", static_cast<uint8_t>(c));
    }
  }
  return whole;
}

}  // namespace zkch::ask
