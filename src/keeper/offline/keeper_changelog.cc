#include "keeper/offline/keeper_changelog.h"

#include <openssl/core_names.h>
#include <openssl/evp.h>

#include <algorithm>
#include <array>

#include "base/input_stream.h"
#include "base/status.h"
#include "keeper/file_limits.h"
#include "keeper/offline/little_endian.h"

namespace zkch {
namespace {

// A checksum of all that follows it, a version, the index, a term, a type, and the blob's size.
constexpr size_t kChangelogHeaderBytes = 37;
constexpr uint8_t kNewestChangelogVersion = 2;

// SipHash-2-4 with a key of zeros.
bool HasChangelogChecksum(std::string_view record) {
  const std::array<unsigned char, 16> key{};
  std::array<char, 8> hash{};
  size_t size = hash.size();
  const std::array<OSSL_PARAM, 2> options{OSSL_PARAM_construct_size_t(OSSL_MAC_PARAM_SIZE, &size),
                                          OSSL_PARAM_construct_end()};
  const std::string_view covered = record.substr(hash.size());
  return EVP_Q_mac(nullptr, "SIPHASH", nullptr, nullptr, options.data(), key.data(), key.size(),
                   reinterpret_cast<const unsigned char*>(covered.data()), covered.size(),
                   reinterpret_cast<unsigned char*>(hash.data()), hash.size(),
                   nullptr) != nullptr &&
         record.starts_with(std::string_view(hash.data(), hash.size()));
}

// The index of the next record. OutOfRange at the end, and for a record that a crash has torn.
absl::StatusOr<uint64_t> NextChangelogIndex(InputStream& in) {
  ZKCH_ASSIGN_OR_RETURN(const std::string_view header, in.Peek(kChangelogHeaderBytes));
  if (header.size() < kChangelogHeaderBytes) return absl::OutOfRangeError("");
  const auto damaged = [&] { return BadInput("{}: a record is damaged", in.Place(in.offset())); };
  const auto index = LittleEndianAt<uint64_t>(header, 9);
  const auto blob = LittleEndianAt<uint64_t>(header, 29);
  if (LittleEndianAt<uint8_t>(header, 8) > kNewestChangelogVersion || blob > kMaxRecordBytes) {
    return damaged();
  }
  ZKCH_ASSIGN_OR_RETURN(const std::string_view record, in.Peek(kChangelogHeaderBytes + blob));
  if (record.size() < kChangelogHeaderBytes + blob) return absl::OutOfRangeError("");
  if (!HasChangelogChecksum(record)) return damaged();
  in.Skip(record.size());
  return index;
}

absl::Status ReadChangelog(const std::string& path, uint64_t after, ChangelogEnd& end,
                           const Control& control) {
  constexpr size_t kMaxDoubts = 10;
  ZKCH_ASSIGN_OR_RETURN(InputStream in, InputStream::Open(path));
  for (uint64_t records = 1;; ++records) {
    ZKCH_ASSIGN_OR_RETURN(const uint64_t index, NextChangelogIndex(in));
    const uint64_t known = std::max(end.last_index, after);
    if (index > known && index - known > 1 && end.doubts.size() < kMaxDoubts) {
      end.doubts.push_back(fmt::format("entries {} to {} are missing", known + 1, index - 1));
    }
    end.last_index = index;
    if (records % 4096 == 0) ZKCH_RETURN_IF_ERROR(control.Checkpoint("counting", records));
  }
}

}  // namespace

absl::StatusOr<ChangelogEnd> FindChangelogEnd(const std::vector<DataFile>& logs, uint64_t after,
                                              const Control& control) {
  ChangelogEnd end;
  for (size_t i = 0; i < logs.size(); ++i) {
    if (i + 1 < logs.size() && static_cast<uint64_t>(logs[i + 1].zxid) <= after) continue;
    const absl::Status read = ReadChangelog(logs[i].path, after, end, control);
    if (absl::IsCancelled(read) || absl::IsDeadlineExceeded(read)) return read;
    if (!absl::IsOutOfRange(read)) end.doubts.push_back(Message(read));
  }
  return end;
}

}  // namespace zkch
