// usage: remove_orphans SERVER|CAPTURE GONE_HOST [--apply]
//
// Lists what a host that will never return has left behind, and with --apply removes it.
#include <zkch/report/findings.h>
#include <zkch/report/plan.h>
#include <zkch/zkch.h>

#include <filesystem>
#include <iostream>

absl::Status RemoveOrphans(const zkch::Source& source, const zkch::ServerName& gone, bool apply) {
  absl::StatusOr<zkch::Client> client = zkch::Client::Open(source);
  if (!client.ok()) return client.status();
  zkch::Request request{.repair = zkch::Repair::kClean};
  request.check.evidence.gone_hosts = {gone};

  absl::StatusOr<zkch::Report> report = client->FindOrphans(request.check);  // Scans.
  if (!report.ok()) return report.status();
  std::cout << zkch::RenderReport(*report, zkch::Format::kText);

  absl::StatusOr<zkch::Plan> plan = client->MakePlan(request);
  if (!plan.ok()) return plan.status();
  std::cout << zkch::RenderPlan(*plan, zkch::Format::kText);
  if (!apply) return plan->status();  // FailedPrecondition if a guard refuses.

  zkch::Outcome outcome = client->Apply(*plan);
  std::cout << zkch::RenderOutcome(*plan, outcome, zkch::Format::kText, "");
  return outcome.status;
}

int main(int argc, char** argv) {
  const bool apply = argc == 4 && std::string_view(argv[3]) == "--apply";
  if (argc != 3 && !apply) {
    std::cerr << "usage: remove_orphans SERVER|CAPTURE GONE_HOST [--apply]\n";
    return 2;
  }
  zkch::Source source;
  std::error_code unreadable;
  (std::filesystem::exists(argv[1], unreadable) ? source.from : source.server) = argv[1];

  const absl::StatusOr<zkch::ServerName> gone = zkch::ParseServerName(argv[2]);
  const absl::Status status = gone.ok() ? RemoveOrphans(source, *gone, apply) : gone.status();
  if (!status.ok()) std::cerr << "remove_orphans: " << status << "\n";
  return status.ok() ? 0 : 1;
}
