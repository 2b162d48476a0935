// Opens the source of a restore, and surveys it.
#pragma once

#include <mutex>

#include "restore/survey.h"
#include "zkch/keeper/tree_source.h"

namespace zkch {

// One pass. NotFound if one of `paths` is not in the source.
absl::StatusOr<Survey> SurveySource(TreeSource& source, const Control& control,
                                    const Names& paths = {});

struct SurveyedSource {
  std::mutex mutex;  // Held by whoever reads `nodes`, since copies of a plan share this.
  std::unique_ptr<TreeSource> nodes;
  Survey survey;
  std::string checksum;  // Of the nodes, whatever file they are in.
  Names notes;           // Of the reader.
};

absl::StatusOr<std::shared_ptr<SurveyedSource>> OpenAndSurvey(const std::string& path,
                                                              OfflineOptions options,
                                                              const Names& paths,
                                                              const Control& control);

// Stands for a node's path and value. Journals hold these, so it never changes.
uint64_t NodeDigest(std::string_view path, std::string_view value);

}  // namespace zkch
