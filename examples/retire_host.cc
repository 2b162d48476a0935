// One step of an autoscaler's loop, and a test of it that needs no server.
//
//   retire_host DUMP HOST[:TCP_PORT]
#include <zkch/service.h>

#include <iostream>

namespace {

// Call it until it gives kDone. kUnknown means that the name is wrong.
absl::StatusOr<zkch::RemovalState> Retire(const zkch::Client& client,
                                          const zkch::ServerName& host) {
  const zkch::Request request{.repair = zkch::Repair::kDropHost, .hosts = {host}};
  const absl::StatusOr<zkch::HostRemoval> removal = zkch::CheckHostRemoval(client, request);
  if (!removal.ok()) return removal.status();
  absl::Status status;
  if (removal->state == zkch::RemovalState::kInterrupted) {
    status = client.Resume(removal->journal).status;
  } else if (removal->state == zkch::RemovalState::kPending) {
    const absl::StatusOr<zkch::Plan> plan = client.MakePlan(request);
    status = plan.ok() ? client.Apply(*plan).status : plan.status();
  }
  if (!status.ok()) return status;
  return removal->state;
}

absl::Status Rehearse(const std::string& dump, const zkch::ServerName& host) {
  const absl::StatusOr<zkch::Client> client = zkch::Client::Open({.from = dump, .writable = true});
  if (!client.ok()) return client.status();
  if (absl::Status stopped = zkch::SimulateHostStop(*client, host); !stopped.ok()) return stopped;
  for (int step = 0; step < 2; ++step) {
    const absl::StatusOr<zkch::RemovalState> state = Retire(*client, host);
    if (!state.ok()) return state.status();
    std::cout << zkch::ToString(*state) << "\n";  // "pending", then "done"
  }
  return absl::OkStatus();
}

}  // namespace

int main(int argc, char** argv) {
  const absl::StatusOr<zkch::ServerName> host = zkch::ParseServerName(argc == 3 ? argv[2] : "");
  if (!host.ok()) {
    std::cerr << "usage: retire_host DUMP HOST[:TCP_PORT]\n";
    return 2;
  }
  const absl::Status status = Rehearse(argv[1], *host);
  if (!status.ok()) std::cerr << status << "\n";
  return status.ok() ? 0 : 1;
}
