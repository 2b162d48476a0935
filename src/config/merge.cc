#include "config/merge.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/status.h"
#include "base/text.h"
#include "config/parse.h"

namespace zkch {
namespace {

using MergeKey = std::pair<std::string, std::map<std::string, std::string>>;

MergeKey MergeKeyOf(const ConfigElement& element) {
  MergeKey key{element.name, element.attributes};
  for (const char* attribute : kSubstitutions) key.second.erase(attribute);
  key.second.erase("replace");
  key.second.erase("remove");
  return key;
}

absl::Status MergeElement(ConfigElement& base, ConfigElement with) {
  const auto has = [&](const char* attribute) { return with.Has(attribute); };
  if (with.HasContent() || std::ranges::any_of(kSubstitutions, has)) {
    for (const char* attribute : kSubstitutions) base.attributes.erase(attribute);
  }
  base.attributes.merge(with.attributes);
  base.text = std::move(with.text);
  base.file = with.file;
  base.line = with.line;
  if (!with.problem.empty()) base.problem = std::move(with.problem);
  if (!with.caveat.empty()) base.caveat = std::move(with.caveat);
  return MergeChildren(base, std::move(with.children));
}

// In an override that matches nothing, there is nothing to remove or replace at any depth.
void DropMergeOrders(ConfigElement& element) {
  std::erase_if(element.children, [](const ConfigElement& child) { return child.Has("remove"); });
  for (ConfigElement& child : element.children) {
    // Beside `from_env` it also says that the content is a default.
    if (!child.Has("from_env")) child.attributes.erase("replace");
    DropMergeOrders(child);
  }
}

absl::StatusOr<std::set<std::string>> OverridesOf(const std::filesystem::path& file) {
  namespace fs = std::filesystem;
  std::set<std::string> found;
  for (const fs::path& directory :
       {fs::path(file).replace_extension("d"), fs::path(file).replace_filename("conf.d")}) {
    std::error_code error;
    fs::directory_iterator entry(directory, error);
    if (error == std::errc::no_such_file_or_directory || error == std::errc::not_a_directory) {
      continue;
    }
    for (; !error && entry != fs::directory_iterator(); entry.increment(error)) {
      const fs::path& path = entry->path();
      const std::string type = Lower(path.extension().string());
      if (path.filename().string().starts_with('.') ||
          (type != ".xml" && type != ".conf" && type != ".yaml" && type != ".yml")) {
        continue;
      }
      // One that cannot be examined is taken, so that reading it says why.
      std::error_code ignored;
      const fs::file_type kind = entry->status(ignored).type();
      if (kind == fs::file_type::regular || kind == fs::file_type::none) found.insert(path);
    }
    if (error) return BadInput("cannot read {}: {}", directory.string(), Lower(error.message()));
  }
  return found;
}

bool IsServerRoot(const ConfigElement& root) {
  return root.name == "clickhouse" || root.name == "yandex";
}

}  // namespace

absl::Status MergeChildren(ConfigElement& base, std::vector<ConfigElement> overrides) {
  if (overrides.empty()) return absl::OkStatus();
  // Repeats pair up in order, and each is used once.
  std::multimap<MergeKey, size_t> unpaired;
  for (size_t i = 0; i < base.children.size(); ++i) {
    unpaired.emplace(MergeKeyOf(base.children[i]), i);
  }
  for (ConfigElement& with : overrides) {
    const bool remove = with.Has("remove");
    if (remove && with.Has("replace")) return with.Fault("has both `remove` and `replace`");
    const MergeKey key = MergeKeyOf(with);
    const auto match = unpaired.lower_bound(key);
    if (match == unpaired.end() || match->first != key) {
      if (!remove) DropMergeOrders(base.children.emplace_back(std::move(with)));
      continue;
    }
    ConfigElement& old = base.children[match->second];
    unpaired.erase(match);
    if (remove) {
      old.name.clear();
    } else if (with.Has("replace")) {
      // Beside `from_env` it also says that the content is a default.
      if (!with.Has("from_env")) with.attributes.erase("replace");
      old = std::move(with);
    } else {
      ZKCH_RETURN_IF_ERROR(MergeElement(old, std::move(with)));
    }
  }
  std::erase_if(base.children, [](const ConfigElement& child) { return child.name.empty(); });
  return absl::OkStatus();
}

absl::StatusOr<MergedConfig> LoadMergedConfig(const std::string& file, const ConfigHost& host) {
  ConfigBudget budget;
  MergedConfig merged{.files = {file}};
  ZKCH_ASSIGN_OR_RETURN(merged.root, ReadConfigFile(file, budget));
  ZKCH_ASSIGN_OR_RETURN(const std::set<std::string> overrides, OverridesOf(file));
  for (const std::string& path : overrides) {
    ZKCH_ASSIGN_OR_RETURN(ConfigElement with, ReadConfigFile(path, budget));
    if (with.name != merged.root.name && !(IsServerRoot(with) && IsServerRoot(merged.root))) {
      return with.Fault(fmt::format("is the root, but that of {} is <{}>", file, merged.root.name));
    }
    ZKCH_RETURN_IF_ERROR(MergeChildren(merged.root, std::move(with.children)));
    merged.files.push_back(path);
  }
  std::error_code ignored;
  const bool preprocessed =
      std::filesystem::canonical(file, ignored).parent_path().filename() == "preprocessed_configs";
  ZKCH_RETURN_IF_ERROR(Substitute(merged.root, host, preprocessed, budget));
  return merged;
}

}  // namespace zkch
