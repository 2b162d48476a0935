// Looks up parts by the blocks they hold.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "zkch/cluster/table.h"
#include "zkch/model/part_name.h"

namespace zkch {

class PartIndex {
 public:
  explicit PartIndex(std::vector<PartName> parts);
  // Names that do not parse are left out.
  PartIndex(const std::vector<std::string>& names, PartNameFormat format);

  // Null if there is none. The result points into this object.
  const PartName* FindContaining(const PartName& part) const;
  const PartName* FindIntersecting(const PartName& part) const;

 private:
  template <typename Predicate>
  const PartName* Find(const std::string& partition, int64_t starts_by, int64_t reaches,
                       const Predicate& accept) const;

  struct Item {
    PartName part;
    int64_t reach = 0;  // The highest block of this part and those before it.
  };
  std::map<std::string, std::vector<Item>> partitions_;
};

// Nothing if the table's metadata is gone: a name alone does not reveal its format.
std::optional<PartNameFormat> PartFormatOf(const Table& table);

}  // namespace zkch
