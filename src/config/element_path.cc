#include "config/element_path.h"

#include <absl/types/span.h>

#include <algorithm>

#include "base/status.h"
#include "base/text.h"

namespace zkch {
namespace {

struct ElementFilter {
  std::optional<size_t> index;
  std::string attribute;
  std::string_view value;
};

struct ElementStep {
  std::string_view name;
  std::vector<ElementFilter> filters;
};

// Takes one `[...]` off the front of `rest`.
absl::StatusOr<ElementFilter> TakeElementFilter(std::string_view& rest) {
  const size_t equals = rest.substr(0, rest.find(']')).find('=');
  const bool by_attribute = rest.starts_with("[@") && equals != std::string_view::npos;
  const bool quoted = by_attribute && rest.substr(equals).starts_with("='");
  const size_t start = by_attribute ? equals + (quoted ? 2 : 1) : 1;
  const std::string_view closing = quoted ? "']" : "]";
  const size_t end = rest.find(closing, start);
  ElementFilter filter{.value = rest.substr(start, end - start)};
  if (by_attribute) {
    filter.attribute = rest.substr(2, equals - 2);
  } else {
    filter.index = ParseInt<size_t>(filter.value);
  }
  if (end == std::string_view::npos || (!by_attribute && !filter.index))
    return BadInput("a bracket in it is neither [N] nor [@attribute='value']");
  rest.remove_prefix(end + closing.size());
  return filter;
}

absl::StatusOr<std::vector<ElementStep>> ParseElementPath(std::string_view rest) {
  std::vector<ElementStep> steps;
  while (!rest.empty()) {
    rest.remove_prefix(std::min(rest.find_first_not_of('/'), rest.size()));
    ElementStep& step = steps.emplace_back(ElementStep{rest.substr(0, rest.find_first_of("/["))});
    rest.remove_prefix(step.name.size());
    while (rest.starts_with('[')) {
      ZKCH_ASSIGN_OR_RETURN(step.filters.emplace_back(), TakeElementFilter(rest));
    }
  }
  return steps;
}

// The child that the filters pick, counting from `at` among the children of its name.
const ConfigElement* ApplyFilters(const std::vector<ConfigElement>& children, size_t at,
                                  const ElementStep& step, size_t& left) {
  for (const ElementFilter& filter : step.filters) {
    for (size_t passed = 0;; ++at) {
      if (at == children.size() || left == 0) return nullptr;
      --left;
      const ConfigElement& child = children[at];
      if (child.name != step.name) continue;
      const auto value = child.attributes.find(filter.attribute);
      if (filter.index ? passed++ == *filter.index
                       : value != child.attributes.end() && value->second == filter.value) {
        break;
      }
    }
  }
  return &children[at];
}

// Where the rest of the path leads nowhere, the next child of that name is tried, unless the path
// numbers the child.
const ConfigElement* FollowSteps(const ConfigElement& parent, absl::Span<const ElementStep> steps,
                                 size_t& left) {
  if (steps.empty()) return &parent;
  for (size_t i = 0; i < parent.children.size() && left > 0; ++i) {
    --left;
    if (parent.children[i].name != steps.front().name) continue;
    const ConfigElement* picked = ApplyFilters(parent.children, i, steps.front(), left);
    if (picked == nullptr) break;
    if (const ConfigElement* found = FollowSteps(*picked, steps.subspan(1), left)) return found;
    if (!steps.front().filters.empty() && steps.front().filters.front().index) break;
  }
  return nullptr;
}

const ConfigElement* FollowAtAnyDepth(const ConfigElement& parent,
                                      absl::Span<const ElementStep> steps, size_t& left) {
  for (size_t i = 0; i < parent.children.size() && left > 0; ++i) {
    --left;
    const ConfigElement& child = parent.children[i];
    const ConfigElement* found = nullptr;
    if (child.name == steps.front().name)
      found = ApplyFilters(parent.children, i, steps.front(), left);
    if (found != nullptr) found = FollowSteps(*found, steps.subspan(1), left);
    if (found == nullptr) found = FollowAtAnyDepth(child, steps, left);
    if (found != nullptr) return found;
  }
  return nullptr;
}

}  // namespace

absl::StatusOr<const ConfigElement*> FindElement(const ConfigElement& root, std::string_view path,
                                                 size_t& steps_left) {
  ZKCH_ASSIGN_OR_RETURN(const std::vector<ElementStep> steps, ParseElementPath(path));
  if (steps.empty() || path == "/") return &root;
  const ConfigElement* found = path.starts_with("//") ? FollowAtAnyDepth(root, steps, steps_left)
                                                      : FollowSteps(root, steps, steps_left);
  if (steps_left > 0) return found;
  return BadInput("the search for includes passes the limit of {} elements", kMaxIncludeSearch);
}

}  // namespace zkch
