#include <yaml-cpp/depthguard.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>

#include "base/status.h"
#include "config/parse.h"

namespace zkch {
namespace {

size_t LineOf(const YAML::Mark& mark) {
  return mark.line < 0 ? 0 : static_cast<size_t>(mark.line) + 1;
}

absl::Status AddYamlElements(const std::string& name, size_t line, const YAML::Node& value,
                             ConfigElement& parent, size_t depth, ConfigBudget& budget);

absl::Status AddYamlMap(const YAML::Node& map, ConfigElement& element, size_t depth,
                        ConfigBudget& budget) {
  for (const auto& entry : map) {
    const std::string& key = entry.first.Scalar();
    const size_t line = LineOf(entry.first.Mark());
    const bool own = key.starts_with('@') || key == "#text";
    if (!own && !key.empty() && key != "<<") {
      ZKCH_RETURN_IF_ERROR(AddYamlElements(key, line, entry.second, element, depth + 1, budget));
      continue;
    }
    const ConfigElement part{
        .name = key, .text = entry.second.Scalar(), .file = element.file, .line = line};
    ZKCH_RETURN_IF_ERROR(budget.Spend(part, depth));
    if (!own) {
      element.problem = "has a key that is not a name, such as YAML's merge key";
    } else if (entry.second.IsMap() || entry.second.IsSequence()) {
      element.problem = "has an attribute or a #text that is not a plain value";
    } else if (key == "#text") {
      element.text = part.text;
    } else {
      element.attributes[key.substr(1)] = part.text;
    }
  }
  return absl::OkStatus();
}

// A list repeats its key's element.
absl::Status AddYamlElements(const std::string& name, size_t line, const YAML::Node& value,
                             ConfigElement& parent, size_t depth, ConfigBudget& budget) {
  ConfigElement element{.name = name, .text = value.Scalar(), .file = parent.file, .line = line};
  ZKCH_RETURN_IF_ERROR(budget.Spend(element, depth));
  if (value.IsSequence() && value.size() > 0) {
    for (const YAML::Node& item : value) {
      ZKCH_RETURN_IF_ERROR(
          AddYamlElements(name, LineOf(item.Mark()), item, parent, depth + 1, budget));
    }
    return absl::OkStatus();
  }
  if (value.IsMap()) ZKCH_RETURN_IF_ERROR(AddYamlMap(value, element, depth, budget));
  parent.children.push_back(std::move(element));
  return absl::OkStatus();
}

// A CR alone is a line break in YAML. yaml-cpp reads past it, so a comment would swallow the file.
std::string WithoutLoneReturns(std::string text) {
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
  return text;
}

}  // namespace

absl::StatusOr<ConfigElement> ParseYamlConfig(const std::string& file, const std::string& text,
                                              ConfigBudget& budget) {
  if (text.size() > kMaxYamlBytes) {
    return BadInput("{} is larger than the limit of {} bytes for YAML", file, kMaxYamlBytes);
  }
  ConfigElement root{.name = "clickhouse", .file = std::make_shared<const std::string>(file)};
  try {
    const YAML::Node document = YAML::Load(WithoutLoneReturns(text));
    if (document.IsNull()) return root;
    if (!document.IsMap()) return BadInput("{} is neither XML nor a YAML map", file);
    ZKCH_RETURN_IF_ERROR(AddYamlMap(document, root, 1, budget));
    if (!root.problem.empty()) return root.Fault(root.problem);
    return root;
  } catch (const YAML::DeepRecursion&) {
    return BadInput("{}: nested deeper than the limit of {} levels", file, kMaxConfigDepth);
  } catch (const YAML::Exception& error) {
    root.line = LineOf(error.mark);
    // What follows a colon is quoted from the file.
    return BadInput("{}: not valid YAML: {}", root.Place(),
                    error.msg.substr(0, error.msg.find(':')));
  }
}

}  // namespace zkch
