// Writes a view of tables row by row, and keeps no more than a page of it.
#pragma once

#include "report/view_frame.h"

namespace zkch {

// How one view shows a shard and its rows. The functions do not look at Shard::rows.
template <typename Row>
struct ShardLayout {
  std::string_view key;
  std::string_view if_empty;
  void (*encode)(JsonWriter&, const Shard<Row>&, const Row&);
  std::vector<Grid::Heading> (*headings)(const Shard<Row>&);
  // Returns false for a row that the text only counts.
  bool (*tabulate)(Grid&, const Shard<Row>&, const Row&, absl::Time now);
  std::string_view counted_row;  // What such a row is called.
};

extern const ShardLayout<EntryRow> kQueueLayout;
extern const ShardLayout<EntryRow> kLogLayout;

// Whether all gaps are known before the first row. If not, JSON says `complete` after the rows.
enum class Gaps : uint8_t { kFinal, kMayGrow };

// `layout` and `gaps` must outlive it.
template <typename Row>
class ShardWriter {
 public:
  ShardWriter(const ShardLayout<Row>& layout, Format format, absl::Time now,
              const std::vector<Gap>& gaps, const TextSink& sink, Gaps known = Gaps::kFinal)
      : layout_(layout), now_(now), gaps_(gaps), known_(known), lines_(sink) {
    if (format != Format::kJson) return;
    json_.emplace(sink).OpenObject();
    json_->Key("schema").Value(1);
    if (known_ == Gaps::kFinal) json_->Key("complete").Value(gaps_.empty());
    json_->Key("now_ms").Value(absl::ToUnixMillis(now));
    json_->Key("tables").OpenArray();
  }

  void BeginShard(Shard<Row> shard, bool even_if_empty) {
    EndShard();
    shard_ = std::move(shard);
    if (even_if_empty) OpenShard();
  }

  // Fails if the sink has.
  absl::Status Add(const Row& row) {
    if (!open_) OpenShard();
    has_rows_ = true;
    if (json_) {
      layout_.encode(*json_, shard_, row);
      return json_->status();
    }
    if (!layout_.tabulate(*grid_, shard_, row, now_)) ++counted_rows_;
    return lines_.status();
  }

  // `footnote` ends the text.
  absl::Status Finish(std::string_view footnote = {}) {
    EndShard();
    if (json_) {
      json_->Close();
      if (known_ == Gaps::kMayGrow) json_->Key("complete").Value(gaps_.empty());
      json_->Key("gaps").Value(EncodeGaps(gaps_));
      return json_->Finish();
    }
    if (!has_shards_) SayEmpty(0);
    AddViewGaps(lines_, gaps_);
    if (!footnote.empty()) {
      lines_.Break();
      lines_.Add(0, "{}", footnote);
    }
    return lines_.Finish();
  }

 private:
  void OpenShard() {
    open_ = true;
    has_shards_ = true;
    has_rows_ = false;
    counted_rows_ = 0;
    if (json_) {
      json_->OpenObject();
      json_->Fields({{"name", shard_.name}, {"path", shard_.path}});
      json_->Key(layout_.key).OpenArray();
    } else {
      AddOwnerHeading(lines_, shard_.name, shard_.path);
      grid_.emplace(layout_.headings(shard_)).StreamTo(lines_, 2);
    }
  }

  void EndShard() {
    if (!std::exchange(open_, false)) return;
    if (json_) {
      json_->Close();
      json_->Close();
      return;
    }
    grid_->WriteTo(lines_, 2);
    if (counted_rows_ > 0) {
      lines_.Add(6, "... and {} (--format json lists them)",
                 Count(counted_rows_, layout_.counted_row));
    }
    if (!has_rows_) SayEmpty(2);
  }

  void SayEmpty(size_t indent) {
    lines_.Add(indent, "{}{}.", layout_.if_empty, gaps_.empty() ? "" : " in what could be read");
  }

  const ShardLayout<Row>& layout_;
  const absl::Time now_;
  const std::vector<Gap>& gaps_;
  const Gaps known_;
  Lines lines_;
  std::optional<JsonWriter> json_;
  bool has_shards_ = false;

  Shard<Row> shard_;
  std::optional<Grid> grid_;
  bool open_ = false;
  bool has_rows_ = false;
  size_t counted_rows_ = 0;
};

}  // namespace zkch
