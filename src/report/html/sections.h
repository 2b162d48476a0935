// The parts of the page.
#pragma once

#include "report/html/grid.h"
#include "zkch/report/html.h"

namespace zkch {

Html SeverityBadge(Severity severity, std::string_view word);

Html FindingsSection(const Report& report);
Html TablesSection(const Report& report, const Cluster& cluster, const Servers& servers,
                   const CheckOptions& check);
Html TasksSection(const Cluster& cluster, const Servers& servers);
// Empty if there are none.
Html OtherTreesSection(const Report& report, const Cluster& cluster, const CheckOptions& check);
Html LifecycleSection(const Lifecycle& lifecycle);

}  // namespace zkch
