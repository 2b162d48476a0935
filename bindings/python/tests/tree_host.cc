// Gives the Python tests trees on a real ZooKeeper. Each line of input is a command and its
// arguments in hex, and is answered with the address of the newest tree.
#include <absl/strings/escaping.h>

#include <iostream>
#include <list>
#include <optional>

#include "base/text.h"
#include "support/proxy.h"
#include "support/trees.h"

int main() {
  namespace test = zkch::test;
  std::list<test::LiveTree> trees;
  std::optional<test::ZooKeeperProxy> proxy;
  for (std::string line; std::getline(std::cin, line);) {
    const std::vector<std::string_view> words = zkch::Split(line, ' ');
    const auto argument = [&](size_t i) {
      return absl::HexStringToBytes(std::string(words.at(i)));
    };
    if (words[0] == "new") {
      trees.emplace_back();
    } else if (words[0] == "load") {
      trees.back().Load(*test::LoadCapture(argument(1)));
    } else if (words[0] == "table") {
      test::AddTable(*trees.back(), argument(1), {{"r1", "ch-1", true}, {"r2", "ch-2"}});
    } else if (words[0] == "activate") {
      test::Activate(*trees.back(), argument(1), argument(2));
    } else if (words[0] == "put") {
      test::Put(*trees.back(), argument(1), argument(2));
    } else if (words[0] == "forbid") {
      trees.back()->CommitOne(
          zkch::Transaction().Create(argument(1), "", {{30, "world", "anyone"}}));
    } else if (words[0] == "proxy") {
      std::cout << proxy.emplace(trees.back().server()).address() << trees.back().chroot()
                << std::endl;
      continue;
    } else if (words[0] == "silence") {
      proxy->BlackHole();
    } else if (words[0] == "cut") {
      proxy->BlackHole(false);
      proxy->CutAll();
    } else {
      return 2;
    }
    std::cout << trees.back().address() << std::endl;
  }
  return 0;
}
