#include "cluster/host_names.h"

#include <algorithm>
#include <array>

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

// POD.SERVICE.NAMESPACE.svc, and POD.NAMESPACE.svc, which a service for that one pod gives it.
bool SameButForService(std::string_view pod, std::string_view other) {
  const std::vector<std::string_view> labels = Split(pod, '.');
  if (labels.size() < 4 || labels[3] != "svc") return false;
  const std::string_view domain = pod.substr(labels[0].size() + 1 + labels[1].size());
  return SameButForDomain(std::string(labels[0]).append(domain), other);
}

// A pod that has no name of its own in the cluster's DNS is called 10-1-2-3.NAMESPACE.pod.
bool IsNamedAfterAddress(std::string_view pod, std::string_view address) {
  std::string label(pod.substr(0, pod.find('.')));
  if (label.find_first_not_of("0123456789-") != std::string::npos) return false;
  std::ranges::replace(label, '-', '.');
  return std::ranges::count(label, '.') == 3 && label == address;
}

std::string ComparableHost(std::string_view host) {
  if (host.ends_with('.')) host.remove_suffix(1);
  return Lower(host);
}

}  // namespace

bool HostsResemble(std::string_view a, std::string_view b) {
  const std::string first = ComparableHost(a);
  const std::string second = ComparableHost(b);
  return SameButForDomain(first, second) ||
         std::ranges::any_of(std::array{MayBePodOf, SameButForService, IsNamedAfterAddress},
                             [&](auto fits) { return fits(first, second) || fits(second, first); });
}

}  // namespace zkch
