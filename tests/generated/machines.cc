// The servers of a world, and the many ways in which they are named.
#include <algorithm>

#include "generated/world.h"

namespace zkch::test::generated {
namespace {

constexpr uint16_t kPlainPort = 9000;
constexpr uint16_t kSecurePort = 9440;

// Its own host name, and the one in the cluster's definition.
std::pair<std::string, std::string> HostNames(World& world, int style, int number) {
  const std::string plain = fmt::format("ch-{}", number);
  switch (style) {
    case 0:
      world.Note("name with a domain");
      return {plain + ".lan", plain};
    case 1:
      world.Note("Kubernetes name");
      return {fmt::format("chi-demo-0-{0}-0.chi-demo-0-{0}.ch.svc.cluster.local", number),
              fmt::format("chi-demo-0-{}", number)};
    case 2:
      world.Note("Kubernetes name");
      return {plain + ".headless.ch.svc.cluster.local", plain + ".headless"};
    case 3:
      world.Note("address in place of a name");
      return {plain, fmt::format("10.0.0.{}", number)};
    default:
      return {plain, plain};
  }
}

// Gives a new server something in common with an earlier one.
void MakeMistakable(World& world, Machine& machine, Machine& other, int number) {
  machine.mistakable = other.mistakable = true;
  switch (world.dice.Between(0, 3)) {
    case 0:
      world.Note("two servers on a host");
      machine.own_name = {other.own_name.host, static_cast<uint16_t>(kPlainPort + number)};
      machine.cluster_name = {other.cluster_name.host,
                              static_cast<uint16_t>(*machine.cluster_name.port + number)};
      break;
    case 1:
      world.Note("like names of two servers");
      machine.own_name.host = machine.cluster_name.host =
          fmt::format("{}.dc{}", other.cluster_name.host, number);
      break;
    default:
      world.Note("cloned UUID");
      machine.uuid = other.uuid;
  }
}

}  // namespace

void AddMachines(World& world) {
  using enum Machine::Fate;
  Dice& dice = world.dice;
  const int style = dice.Between(0, 6);
  const bool secure = dice.Percent(25);
  const bool modern = dice.Percent(80);
  if (secure) world.Note("secure port");
  for (int number = 1, count = dice.Between(2, 4); number <= count; ++number) {
    const auto [own, in_cluster] = HostNames(world, style, number);
    Machine machine{
        .fate = dice.Pick<Machine::Fate>({kRunning, kRunning, kStopped, kGone, kGone}),
        .own_name = {own, kPlainPort},
        .cluster_name = {in_cluster, secure ? kSecurePort : kPlainPort},
        .uuid = dice.Uuid(),
        .replica_name = fmt::format("r{}", number),
        .modern = modern != dice.Percent(10),
    };
    // Each shard may have its own r1.
    if (dice.Percent(15)) machine.replica_name = dice.Percent(50) ? "r1" : world.AnyName();
    if (dice.Percent(25)) {
      world.Note("renamed server");
      machine.former_name = {fmt::format("old-{}", number), kPlainPort};
    }
    if (number > 1 && dice.Percent(20)) MakeMistakable(world, machine, world.AnyMachine(), number);
    world.machines.push_back(std::move(machine));
  }
}

}  // namespace zkch::test::generated
