#include "zkch/model/mutation.h"

#include "base/status.h"
#include "model/value_scanner.h"
#include "zkch/model/escape.h"

namespace zkch {
namespace {

constexpr int kNewestMutation = 2;

}  // namespace

absl::StatusOr<Mutation> ParseMutation(std::string_view text) try {
  ValueScanner in("mutation", text);
  Mutation mutation;
  mutation.version = in.Version("format version: ", kNewestMutation);
  mutation.create_time = in.Key("create time: ").Line();
  mutation.source_replica = in.Key("source replica: ").Line();
  for (auto left = in.Key("block numbers count: ").NumberLine<size_t>(); left > 0 && in.ok();
       --left) {
    const std::string_view partition = in.Until("\t\n");
    in.Expect("\t");
    const int64_t block = in.NumberLine();
    if (in.ok() && !mutation.block_numbers.emplace(partition, block).second) {
      in.Fail("a partition is listed twice");
    }
  }
  mutation.commands = in.Key("commands: ").Escaped("\n");
  // From here on a line feed comes before each field, not after it.
  while (in.Accept("\n")) {
    if (in.Once("alter version: ")) {
      mutation.alter_version = in.Number();
    } else if (in.Once("author: ")) {
      mutation.author = in.Escaped("\n");
    } else if (in.AtField()) {
      in.SetAside(fmt::format("\n{}", in.Until("\n")));
    } else {
      in.Fail("expected a field");
    }
  }
  return in.Finish(std::move(mutation));
} catch (...) {
  return CaughtException();
}

std::string ToString(const Mutation& mutation) {
  if (mutation.version > kNewestMutation) return mutation.not_understood;
  std::string out = fmt::format(
      "format version: {}\ncreate time: {}\nsource replica: {}\nblock numbers count: {}\n",
      mutation.version, mutation.create_time, mutation.source_replica,
      mutation.block_numbers.size());
  for (const auto& [partition, block] : mutation.block_numbers) {
    out += fmt::format("{}\t{}\n", partition, block);
  }
  out += "commands: " + EscapeValue(mutation.commands);
  if (mutation.alter_version) out += fmt::format("\nalter version: {}", *mutation.alter_version);
  if (mutation.author) out += "\nauthor: " + EscapeValue(*mutation.author);
  return Respell(mutation.spelling, out + mutation.not_understood);
}

}  // namespace zkch
