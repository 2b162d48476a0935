#include "zkch/config/server_config.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/near_names.h"
#include "base/status.h"
#include "config/sections.h"
#include "config/values.h"

namespace zkch {
namespace {

constexpr int kMaxMacroRounds = 10;
constexpr size_t kMaxMacroBytes = size_t{64} << 10;

template <typename Value>
std::string SuggestKeys(std::string_view wanted, const std::map<std::string, Value>& map) {
  if (map.empty()) return "It has none.";
  std::set<std::string> known;
  for (const auto& [key, value] : map) known.insert(key);
  return SuggestNames(wanted, known);
}

std::string MainFileOf(const ServerConfig& config) {
  return config.files.empty() ? "the configuration" : config.files.front();
}

absl::StatusOr<std::string> ExpandMacrosOnce(const ServerConfig& config, std::string_view text) {
  std::string result;
  for (size_t open = text.find('{'); open != std::string_view::npos; open = text.find('{')) {
    const size_t close = text.find('}', open);
    if (close == std::string_view::npos) return BadInput("a {{ is not closed");
    const std::string name(text.substr(open + 1, close - open - 1));
    const auto macro = config.macros.find(name);
    if (macro == config.macros.end()) {
      if (name == "database" || name == "table" || name == "uuid") {
        return BadInput("{{{}}} differs from table to table; write its value", name);
      }
      return BadInput("{} has no macro {{{}}}. {}", MainFileOf(config), name,
                      SuggestKeys(name, config.macros));
    }
    ZKCH_RETURN_IF_ERROR(macro->second.status());
    // A path that lost a component would name something else.
    if (macro->second->empty()) return BadInput("the macro {{{}}} is empty", name);
    result.append(text.substr(0, open)).append(*macro->second);
    if (result.size() > kMaxMacroBytes) {
      return BadInput("its macros give more than the limit of {} bytes", kMaxMacroBytes);
    }
    text.remove_prefix(close + 1);
  }
  return result.append(text);
}

bool HidesSomething(const ConfigElement& element) {
  const auto hide = element.attributes.find("hide_in_preprocessed");
  return (hide != element.attributes.end() && hide->second != "false" && hide->second != "0") ||
         std::ranges::any_of(element.children, HidesSomething);
}

bool HidesConnection(const ConfigElement& root) {
  return std::ranges::any_of(root.children, [](const ConfigElement& section) {
    return std::ranges::count(kConnectionSections, section.name) > 0 && HidesSomething(section);
  });
}

// A file behind a closed directory counts, so that reading it says what is wrong.
bool MayExist(const std::string& path) {
  std::error_code error;
  return std::filesystem::status(path, error).type() != std::filesystem::file_type::not_found;
}

}  // namespace

absl::StatusOr<EnsembleConfig> ServerConfig::Ensemble(std::string_view name) const try {
  if (name.empty() || name == "default") return keeper;
  const auto found = auxiliary.find(std::string(name));
  if (found != auxiliary.end()) return found->second;
  return BadInput("{} has no <{}> in <auxiliary_zookeepers>. {}", MainFileOf(*this), name,
                  SuggestKeys(name, auxiliary));
} catch (...) {
  return CaughtException();
}

absl::StatusOr<std::string> ServerConfig::ExpandMacros(std::string_view text) const try {
  std::string result(text);
  for (int round = 0; result.find('{') != std::string::npos; ++round) {
    if (round == kMaxMacroRounds) {
      return BadInput("{}: its macros nest deeper than the limit of {}", text, kMaxMacroRounds);
    }
    absl::StatusOr<std::string> next = ExpandMacrosOnce(*this, result);
    if (!next.ok()) return Annotate(next.status(), text);
    result = *std::move(next);
  }
  return result;
} catch (...) {
  return CaughtException();
}

absl::StatusOr<ServerConfig> LoadServerConfig(const std::string& file, const ConfigHost& host) try {
  ZKCH_ASSIGN_OR_RETURN(const MergedConfig merged, LoadMergedConfig(file, host));
  return ReadSections(merged);
} catch (...) {
  return CaughtException();
}

absl::StatusOr<std::string> FindServerConfig(const ConfigHost& host) try {
  const std::string stem = host.root + "/etc/clickhouse-server/config";
  std::string main;
  for (const char* extension : {".xml", ".yaml", ".yml"}) {
    if (main.empty() && MayExist(stem + extension)) main = stem + extension;
  }
  std::filesystem::path data = "/var/lib/clickhouse";
  if (!main.empty()) {
    // If it does not load, the server's last good configuration is the more useful.
    if (const absl::StatusOr<MergedConfig> merged = LoadMergedConfig(main, host); merged.ok()) {
      if (HidesConnection(merged->root)) return main;
      const std::string path = TextIn(merged->root, "path").value_or("");
      if (path.starts_with('/')) data = path;
    }
  }
  const std::string preprocessed = host.root + (data / "preprocessed_configs/config.xml").string();
  if (access(preprocessed.c_str(), R_OK) == 0) return preprocessed;
  if (!main.empty()) return main;
  if (MayExist(preprocessed)) return preprocessed;
  return Error(absl::StatusCode::kNotFound, "there is neither {} nor {}.xml", preprocessed, stem);
} catch (...) {
  return CaughtException();
}

}  // namespace zkch
