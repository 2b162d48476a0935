// What an operator might ask of zkch in a world: with true evidence, or with a mistake that the
// tree gives away.
#pragma once

#include "generated/world.h"
#include "zkch/repair/request.h"

namespace zkch::test::generated {

struct Question {
  Request request;
  // If not empty, the request must be refused, and this says what is false in it.
  std::string mistake;
  // Nothing in the tree speaks against the evidence, so it must be believed.
  bool beyond_doubt = true;
  // The running server whose inactive replicas the operator gives up with `owner-alive`.
  const Machine* given_up = nullptr;
};

std::vector<Question> MakeQuestions(World& world);

// As a command line, more or less.
std::string Describe(const Request& request);

}  // namespace zkch::test::generated
