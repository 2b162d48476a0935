// Servers' answers as files, for use beside a dump. The format is in docs/file-formats.md.
#pragma once

#include "zkch/cluster/cluster.h"
#include "zkch/model/evidence.h"

namespace zkch {

// What Client::SaveAnswers did.
struct SavedAnswers {
  std::string directory;
  std::vector<std::string> files;
  std::vector<Gap> gaps;            // As in a Report.
  std::vector<std::string> unseen;  // Likewise.

  bool complete() const { return gaps.empty() && !files.empty(); }
};

// Writes DIRECTORY/HOST:PORT.json, with mode 0600, for each server that answered, and returns the
// paths. Creates the directory. InvalidArgument unless it is empty: an older file would pass for a
// part of this asking.
absl::StatusOr<std::vector<std::string>> SaveAnswers(const std::vector<ServerAnswers>& answers,
                                                     const std::string& directory);

// One such file, or all in a directory. InvalidArgument, naming the file, if one is cut or damaged.
absl::StatusOr<std::vector<ServerAnswers>> LoadAnswers(const std::string& path);

// Adds what the value of --inventory names: HOST[:TCP_PORT]=PATH as LoadServerInventory takes it,
// or saved answers, with or without the host.
absl::Status AddInventory(std::string_view text, Evidence& evidence);

}  // namespace zkch
