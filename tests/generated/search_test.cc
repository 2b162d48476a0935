// Searches made-up clusters for one on which a repair is wrong.
//
//   ZKCH_GENERATED_SEED   The first seed. Each tree has its own.
//   ZKCH_GENERATED_TREES  How many to try. With 1, the tree is also saved as generated.jsonl.
#include <cstdlib>

#include "generated/properties.h"
#include "support/testing.h"
#include "zkch/keeper/dump.h"

namespace zkch::test::generated {
namespace {

constexpr uint64_t kDefaultTrees = 300;
constexpr uint64_t kShownPerKind = 10;

// What the worlds must hold, and what must happen in them, for the search to mean anything.
const Names kFeatures = {
    // Names and servers.
    "name of ClickHouse's own", "name with control characters", "name with a domain",
    "Kubernetes name", "address in place of a name", "secure port", "renamed server",
    "two servers on a host", "like names of two servers", "cloned UUID",
    // Tables and replicas.
    "table", "nested table", "table in the middle of its CREATE", "half-dropped table",
    "table that is being dropped", "empty parent", "parent of a table to come", "active replica",
    "stopped replica", "dead replica", "detached replica", "replica that awaits its drop",
    "replica that its server has lost", "half-created replica", "half-dropped replica",
    "moved replica", "zero-copy lock", "merge across an unused block", "proven part",
    // Log entries.
    "get entry", "attach entry", "merge entry", "mutate entry", "alter entry", "drop entry",
    "detach entry", "clear_column entry", "clear_index entry", "REPLACE_RANGE entry",
    "sync_pinned_part_uuids entry", "clone_part_from_shard entry",
    // Other residents.
    "database", "active database replica", "inactive database replica", "dead database replica",
    "half-dropped database replica", "half-dropped database",
    "database in the middle of its CREATE", "task", "tombstone", "task that is being executed",
    "registration", "refreshable view", "session node", "S3Queue tree", "Kafka tree",
    "KeeperMap tree", "S3Queue without a registry", "half-dropped shared tree", "active entry",
    "idle entry", "dead entry", "entry that its server has lost", "file lock that is held",
    "stale file lock", "running backup", "backup that is reconnecting", "dead backup",
    "stranger with a value", "stranger without a value", "stranger with children",
    "stranger that looks like ClickHouse's own",
    // Evidence, true and false.
    "right inventory", "stale inventory", "alias", "narrow root", "another server's inventory",
    "live server stated gone", "live server stated gone under its secure port",
    "live server stated gone under its Kubernetes name",
    "live server stated gone under its short name", "live server stated gone under its former name",
    "live server's replica stated gone", "live server stated gone under its UUID",
    // What was done.
    "drop-replica", "drop-table", "drop-database-replica", "drop-database", "remove-locks",
    "remove-task", "remove-tombstone", "mark-finished", "remove-empty-node", "data-loss",
    "zero-copy", "owner-alive", "skipped-ddl", "dead replica that must go", "remove-file-locks",
    "unregister-tables", "remove-table-entry", "drop-s3queue", "drop-kafka-tree", "drop-keeper-map",
    "remove-backup", "dead entry that must go"};

uint64_t Setting(const char* name, uint64_t otherwise) {
  const char* value = std::getenv(name);
  return value == nullptr ? otherwise : std::stoull(value);
}

// Counts the trees in which each thing occurs.
using Counts = std::map<std::string, uint64_t>;

// Reports the first trees of each kind of violation in full.
void Search(uint64_t seed, const std::string& journal, Counts& features, Counts& violations) {
  const std::unique_ptr<World> world = MakeWorld(seed);
  std::unique_ptr<MemoryTree> tree = world->MakeTree();
  std::set<std::string> kinds;
  for (const Question& question : MakeQuestions(*world)) {
    Answer answer = Ask(*world, question, tree, journal);
    world->features.merge(answer.events);
    for (const auto& [kind, detail] : answer.violations) {
      if (!kinds.insert(kind).second || ++violations[kind] > kShownPerKind) continue;
      ADD_FAILURE() << fmt::format("seed {}: {}: {}\n  zkch {}\n{}", seed, kind, detail,
                                   Describe(answer.request), world->Describe());
    }
  }
  for (const std::string& feature : world->features) ++features[feature];
}

TEST(GeneratedClusters, NoRepairHarmsWhatHasAnOwner) {
  const uint64_t first = Setting("ZKCH_GENERATED_SEED", 1);
  const uint64_t trees = Setting("ZKCH_GENERATED_TREES", kDefaultTrees);
  if (trees == 1) Must(SaveDump(*MakeWorld(first)->MakeTree(), "generated.jsonl"));
  const TempDir files;
  Counts features;
  Counts violations;
  for (uint64_t seed = first; seed < first + trees; ++seed) {
    SCOPED_TRACE(seed);
    ASSERT_NO_THROW(Search(seed, files / "journal", features, violations));
  }
  for (const auto& [kind, count] : violations) {
    ADD_FAILURE() << fmt::format("{} of {} trees: {}", count, trees, kind);
  }
  // A shorter run is for looking into one failure.
  if (trees < kDefaultTrees) return;
  for (const std::string& feature : kFeatures) {
    EXPECT_GT(features[feature], 0U) << "no tree has: " << feature;
    RecordProperty(feature, std::to_string(features[feature]));
  }
}

}  // namespace
}  // namespace zkch::test::generated
