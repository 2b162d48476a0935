#include "cluster/host_names.h"

#include <algorithm>

#include "base/text.h"

namespace zkch {
namespace {

// "ch-2" and "ch-2.lan", in either order.
bool SameButForDomain(std::string_view a, std::string_view b) {
  if (a.size() > b.size()) std::swap(a, b);
  return b.starts_with(a) && (b.size() == a.size() || b[a.size()] == '.');
}

// A StatefulSet's pod is NAME-ORDINAL, or NAME-ORDINAL.SERVICE.NAMESPACE with its domain. Operators
// that make a set for each server give its service the same NAME.
bool MayBePodOf(std::string_view pod, std::string_view service) {
  const std::string_view label = pod.substr(0, pod.find('.'));
  const std::string_view domain = pod.substr(label.size());
  const size_t dash = label.rfind('-');
  if (dash == std::string_view::npos || !ParseInt<uint32_t>(label.substr(dash + 1))) return false;
  const std::string name(label.substr(0, dash));
  if (!domain.empty() && SameButForDomain(domain.substr(1), name)) {
    return SameButForDomain(domain.substr(1), service);
  }
  return label.ends_with("-0") && SameButForDomain(name + std::string(domain), service);
}

}  // namespace

bool HostsResemble(std::string_view a, std::string_view b) {
  const std::string first = Lower(a);
  const std::string second = Lower(b);
  return SameButForDomain(first, second) || MayBePodOf(first, second) || MayBePodOf(second, first);
}

}  // namespace zkch
