// Two servers, of which the second dies and leaves its entries in the trees that tables share.
#pragma once

#include "drills/fixtures.h"

namespace zkch::test {

class SharedTreeDrill : public ModernDrill {
 protected:
  std::string UuidOfTable(size_t index, const std::string& name) {
    return Sql(index, "SELECT uuid FROM system.tables WHERE database = 'shop' AND name = " +
                          SqlString(name));
  }

  // These servers have one machine name and no UUID, so only the UUIDs of its tables tell the
  // engineer which entries were the dead one's.
  void LoseSecondServer() {
    const std::string uuids = Sql(1, "SELECT uuid FROM system.tables WHERE database = 'shop'");
    for (const std::string_view uuid : Split(uuids, '\n'))
      follower_.knows.push_back(fmt::format("no server has the table {}", uuid));
    server(1).Wipe();
    Change({"drop-host", server(1).host()});
    GiveInventories();
  }
};

}  // namespace zkch::test
