#pragma once

#include <algorithm>

#include "check/answers_index.h"
#include "check/part_index.h"

namespace zkch {

// The parts that Keeper lists for the other replicas.
class PeerParts {
 public:
  PeerParts(const Evidence& evidence, const Table& table, const Replica& replica)
      : evidence_(evidence) {
    for (const Replica& peer : table.replicas) {
      if (&peer != &replica)
        peers_.emplace_back(&peer, PartIndex(*peer.parts, *PartFormatOf(table)));
    }
  }

  // A live peer from which the part's rows can be fetched. Null if there is none.
  const Replica* Serving(const PartName& part) const {
    for (const auto& [peer, parts] : peers_) {
      const PartName* held = parts.FindContaining(part);
      if (held != nullptr && peer->active && !peer->lost &&
          FindMissingPart(evidence_, peer->path, ToString(*held)) == nullptr) {
        return peer;
      }
    }
    return nullptr;
  }

  // Whether a peer has some of its rows in a part of another name.
  bool HaveRowsOtherwise(const PartName& part) const {
    return std::ranges::any_of(peers_, [&](const auto& peer) {
      const PartName* other = peer.second.FindContaining(part);
      if (other == nullptr) other = peer.second.FindIntersecting(part);
      return other != nullptr && *other != part;
    });
  }

 private:
  const Evidence& evidence_;
  std::vector<std::pair<const Replica*, PartIndex>> peers_;
};

}  // namespace zkch
