#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "base/status.h"
#include "base/text.h"
#include "config/element_path.h"
#include "config/merge.h"
#include "config/parse.h"

namespace zkch {
namespace {

class Substituter {
 public:
  Substituter(const ConfigHost& host, bool preprocessed, ConfigBudget& budget)
      : host_(host), preprocessed_(preprocessed), budget_(budget) {}

  absl::Status Run(ConfigElement& root) {
    if (const ConfigElement* named = root.Child("include_from")) {
      // Its own value may come from the environment.
      ConfigElement path = *named;
      includes_problem_ = "<include_from> cannot itself use `incl`";
      ZKCH_ASSIGN_OR_RETURN(const bool kept, Resolve(path, root, 2));
      includes_problem_ = path.problem.empty() ? "" : Message(path.Fault(path.problem));
      if (kept) includes_file_ = Trim(path.text);
    } else if (std::error_code ignored;
               !preprocessed_ && std::filesystem::exists(host_.root + kDefaultFile, ignored)) {
      includes_file_ = host_.root + kDefaultFile;
    }
    return ResolveChildren(root, 1);
  }

 private:
  static constexpr const char* kDefaultFile = "/etc/metrika.xml";

  // NotFound if the server would not find it either, or may not; otherwise it is unknown.
  using Found = absl::StatusOr<ConfigElement>;

  Found FromIncludes(const std::string& name) {
    if (!includes_ && includes_problem_.empty() && !includes_file_.empty()) {
      absl::StatusOr<ConfigElement> read = ReadConfigFile(includes_file_, budget_);
      includes_problem_ = Message(read.status());
      if (read.ok()) includes_ = *std::move(read);
    }
    if (!includes_problem_.empty()) return BadInput("{}", includes_problem_);
    if (!includes_) return absl::NotFoundError("there is no <include_from> file");
    ZKCH_ASSIGN_OR_RETURN(const ConfigElement* found, FindElement(*includes_, name, steps_left_));
    if (found != nullptr) return *found;
    return absl::NotFoundError(includes_file_ + " has no such element");
  }

  Found FromEnvironment(const std::string& name, const ConfigElement& element) {
    std::optional<std::string> value;
    if (host_.environment) {
      value = host_.environment(name);
    } else if (const char* set = std::getenv(name.c_str())) {
      value = set;
    }
    if (!value) return absl::NotFoundError("that variable is not set here");
    // Older servers read the value as XML, and the newest as text.
    if (Trim(*value).starts_with('<')) {
      Found xml = ParseXmlConfig("$" + name, "<from_env>" + *value + "</from_env>", budget_);
      if (xml.ok()) return xml;
    }
    return ConfigElement{.text = *value, .file = element.file, .line = element.line};
  }

  Found SourceOf(const std::string& kind, const std::string& name, const ConfigElement& element) {
    if (preprocessed_) return absl::NotFoundError("the server did not find it");
    if (kind == "from_zk") return BadInput("zkch does not read configuration from Keeper");
    if (kind == "incl") return FromIncludes(name);
    if (element.HasContent() && !element.Has("replace")) {
      return BadInput("it also has a value, and no `replace`");
    }
    return FromEnvironment(name, element);
  }

  absl::Status SpendOnCopy(const ConfigElement& element, size_t depth) {
    ZKCH_RETURN_IF_ERROR(budget_.Spend(element, depth));
    for (const ConfigElement& child : element.children) {
      ZKCH_RETURN_IF_ERROR(SpendOnCopy(child, depth + 1));
    }
    return absl::OkStatus();
  }

  // Returns whether the element stays.
  bool DoWithout(ConfigElement& element, ConfigElement& parent, const std::string& kind,
                 const std::string& why) const {
    // The server's environment is not this one, whereas its files are.
    const bool doubtful = kind == "from_env" && !preprocessed_;
    if (element.Has("optional")) {
      if (doubtful)
        parent.caveat = fmt::format("is read without <{}>, which {}", element.name, why);
      return false;
    }
    if (!element.HasContent()) {
      element.problem = why;
    } else if (doubtful) {
      element.caveat = why + "; its default is used";
    }
    return true;
  }

  // Returns whether the element stays.
  absl::StatusOr<bool> Resolve(ConfigElement& element, ConfigElement& parent, size_t depth) {
    std::vector<std::string> kinds;
    for (const char* kind : kSubstitutions) {
      if (element.Has(kind)) kinds.emplace_back(kind);
    }
    if (kinds.size() > 1) element.problem = "has more than one of incl, from_env and from_zk";
    if (kinds.size() != 1) {
      ZKCH_RETURN_IF_ERROR(ResolveChildren(element, depth));
      return true;
    }
    const std::string& kind = kinds.front();
    const std::string name(Trim(element.attributes[kind]));
    const std::string label = fmt::format("{}=\"{}\"", kind, name);
    Found source = std::ranges::count(open_, label) > 0 ? BadInput("that includes itself")
                                                        : SourceOf(kind, name, element);
    ZKCH_RETURN_IF_ERROR(ResolveChildren(element, depth));
    if (!source.ok()) {
      const std::string why = fmt::format("has {}, but {}", label, Message(source.status()));
      if (absl::IsNotFound(source.status())) return DoWithout(element, parent, kind, why);
      element.problem = why;
      return true;
    }
    ZKCH_RETURN_IF_ERROR(SpendOnCopy(*source, depth));
    // The source may have a substitution of its own; a chain of them counts as nesting.
    open_.push_back(label);
    const absl::StatusOr<bool> kept = Resolve(*source, parent, depth + 1);
    open_.pop_back();
    if (!kept.ok() || !*kept) return kept;

    if (element.Has("replace")) {
      element.text.clear();
      element.children.clear();
    }
    element.attributes.erase(kind);
    element.attributes.erase("replace");
    for (const auto& [key, value] : source->attributes) element.attributes[key] = value;
    element.text += source->text;
    std::ranges::move(source->children, std::back_inserter(element.children));
    if (!source->problem.empty()) element.problem = source->problem;
    if (!source->caveat.empty()) element.caveat = source->caveat;
    return true;
  }

  absl::Status ResolveChildren(ConfigElement& parent, size_t depth) {
    std::vector<ConfigElement> merged;
    for (ConfigElement& child : std::exchange(parent.children, {})) {
      const auto has = [&](const char* attribute) { return child.Has(attribute); };
      const bool include = child.name == "include" && std::ranges::any_of(kSubstitutions, has);
      ZKCH_ASSIGN_OR_RETURN(const bool kept, Resolve(child, parent, depth + 1));
      if (!kept) continue;
      if (include && child.problem.empty()) {
        std::ranges::move(child.children,
                          std::back_inserter(child.Has("merge") ? merged : parent.children));
      } else {
        parent.children.push_back(std::move(child));
      }
    }
    return MergeChildren(parent, std::move(merged));
  }

  const ConfigHost& host_;
  bool preprocessed_;
  ConfigBudget& budget_;
  std::string includes_file_;
  std::string includes_problem_;
  std::optional<ConfigElement> includes_;  // Read on first use.
  size_t steps_left_ = kMaxIncludeSearch;
  std::vector<std::string> open_;  // Substitutions under way.
};

}  // namespace

absl::Status Substitute(ConfigElement& root, const ConfigHost& host, bool preprocessed,
                        ConfigBudget& budget) {
  return Substituter(host, preprocessed, budget).Run(root);
}

}  // namespace zkch
