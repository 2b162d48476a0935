// The URLs of ClickHouse's HTTP interface.
#pragma once

#include <absl/status/status.h>

#include <optional>
#include <string>
#include <string_view>

namespace zkch::ask {

inline constexpr std::string_view kEveryHost = "{host}";

// The message never repeats the URL, which may hold a password.
absl::Status CheckUrl(std::string_view url);

// Of a checked URL, without brackets.
std::string HostOfUrl(std::string_view url);

// A host name or an address, and nothing that could change the meaning of a URL or a path.
bool IsPlainHost(const std::string& host);

// `pattern` with `host` for each {host}. Nothing unless that is plain.
std::optional<std::string> UrlForHost(std::string_view pattern, const std::string& host);

std::string UrlOfQuery(std::string_view url, std::string_view sql);

}  // namespace zkch::ask
