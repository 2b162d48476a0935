#include "zkch/model/part_header.h"

#include <algorithm>

#include "base/status.h"
#include "model/value_scanner.h"

namespace zkch {
namespace {

constexpr int kNewestPartHeader = 1;
constexpr int kChecksumsWithTotals = 5;

// Unsigned LEB128.
uint64_t ReadVarUint(ValueScanner& in) {
  uint64_t value = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const std::string_view next = in.Bytes(1);
    const uint64_t byte = next.empty() ? 0 : static_cast<uint8_t>(next[0]);
    if (shift == 63 && byte > 1) break;
    value |= (byte & 0x7F) << shift;
    if (byte < 0x80) return value;
  }
  in.Fail("a file count does not fit in 64 bits");
  return 0;
}

std::string VarUintBytes(uint64_t value) {
  std::string out;
  for (; value >= 0x80; value >>= 7) out += static_cast<char>((value & 0x7F) | 0x80);
  return out += static_cast<char>(value);
}

PartHash ReadPartHash(ValueScanner& in) {
  PartHash hash{};
  const std::string_view bytes = in.Bytes(hash.size());
  std::copy(bytes.begin(), bytes.end(), hash.begin());
  return hash;
}

std::string PartHashBytes(const PartHash& hash) { return {hash.begin(), hash.end()}; }

PartTotals ReadPartTotals(ValueScanner& in) {
  return {ReadVarUint(in), ReadVarUint(in), ReadPartHash(in), ReadPartHash(in), ReadPartHash(in)};
}

std::string PartTotalsBytes(const PartTotals& totals) {
  return VarUintBytes(totals.compressed_files) + VarUintBytes(totals.uncompressed_files) +
         PartHashBytes(totals.hash_of_all_files) +
         PartHashBytes(totals.hash_of_uncompressed_files) +
         PartHashBytes(totals.uncompressed_hash_of_compressed_files);
}

}  // namespace

absl::StatusOr<PartHeader> ParsePartHeader(std::string_view text) try {
  ValueScanner in("part header", text);
  PartHeader header;
  header.version = in.Version("part header format version: ", kNewestPartHeader);
  // Binary fields have no names by which to recognise them in a newer version.
  if (header.version == kNewestPartHeader) {
    header.columns_hash = ReadPartHash(in);
    header.totals = ReadPartTotals(in);
  }
  in.SetAside(in.Rest());
  return in.Finish(std::move(header));
} catch (...) {
  return CaughtException();
}

std::string ToString(const PartHeader& header) {
  if (header.version > kNewestPartHeader) return header.not_understood;
  return Respell(header.spelling,
                 fmt::format("part header format version: {}\n{}{}{}", header.version,
                             PartHashBytes(header.columns_hash), PartTotalsBytes(header.totals),
                             header.not_understood));
}

absl::StatusOr<PartChecksums> ParsePartChecksums(std::string_view text) try {
  ValueScanner in("part checksums", text);
  PartChecksums checksums;
  checksums.version = in.Version("checksums format version: ", kChecksumsWithTotals);
  if (checksums.version == kChecksumsWithTotals) {
    checksums.totals = ReadPartTotals(in);
  } else if (!in.more()) {
    in.Fail("expected a list of files");
  }
  in.SetAside(in.Rest());
  return in.Finish(std::move(checksums));
} catch (...) {
  return CaughtException();
}

std::string ToString(const PartChecksums& checksums) {
  if (checksums.version > kChecksumsWithTotals) return checksums.not_understood;
  std::string out = fmt::format("checksums format version: {}\n", checksums.version);
  if (checksums.version == kChecksumsWithTotals) out += PartTotalsBytes(checksums.totals);
  return Respell(checksums.spelling, out + checksums.not_understood);
}

}  // namespace zkch
