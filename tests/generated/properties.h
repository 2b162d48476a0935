// Puts a question to the library, applies the plan, and holds the result against the truth.
#pragma once

#include "generated/questions.h"

namespace zkch::test::generated {

struct Violation {
  std::string kind;
  std::string detail;
};

struct Answer {
  Request request;  // With the waivers that the plan asked for.
  std::vector<Violation> violations;
  std::set<std::string> events;  // Types of the actions that ran, waivers, mistakes refused.
};

// `tree` is the world's, and is made anew if the plan has changed it. `journal` is a free path.
Answer Ask(const World& world, const Question& question, std::unique_ptr<MemoryTree>& tree,
           const std::string& journal);

}  // namespace zkch::test::generated
