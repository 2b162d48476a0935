#include "support/scripted_keeper.h"

#include <sys/socket.h>

#include "keeper/jute.h"

namespace zkch::test {

ScriptedKeeper::ScriptedKeeper(TreeReader& tree, KeeperScript script)
    : tree_(tree), script_(std::move(script)), acceptor_([this] {
        while (true) {
          Descriptor socket(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
          if (!socket.valid()) return;
          auto& connection = connections_.emplace_back(std::move(socket), std::jthread());
          connection.second = std::jthread([this, &connection] {
            Serve(connection.first);
            shutdown(connection.first.get(), SHUT_RDWR);
          });
        }
      }) {}

ScriptedKeeper::~ScriptedKeeper() {
  shutdown(listener_.get(), SHUT_RDWR);
  acceptor_.join();
  for (const auto& connection : connections_) shutdown(connection.first.get(), SHUT_RDWR);
  connections_.clear();
}

std::vector<ScriptedKeeper::Batch> ScriptedKeeper::batches() {
  const std::lock_guard lock(mutex_);
  return batches_;
}

int32_t ScriptedKeeper::Answer(int32_t opcode, const std::string& path, std::string& out) {
  const absl::StatusOr<Node> node = tree_.ReadOne(path);
  if (!node.ok()) return absl::IsPermissionDenied(node.status()) ? -102 : -101;
  JuteWriter writer(out);
  if (opcode == 8) {
    const Names names = *tree_.ListOne(path);
    writer.Int(static_cast<int32_t>(names.size()));
    // Keeper does not sort them.
    for (size_t i = names.size(); i-- > 0;) writer.String(names[i]);
    return 0;
  }
  const NodeStat& stat = node->stat;
  writer.String(node->data)
      .Long(stat.czxid)
      .Long(stat.mzxid)
      .Long(stat.ctime_ms)
      .Long(stat.mtime_ms);
  writer.Int(stat.version).Int(stat.cversion).Int(stat.aversion).Long(stat.ephemeral_owner);
  writer.Int(static_cast<int32_t>(node->data.size())).Int(stat.num_children).Long(stat.pzxid);
  return 0;
}

void ScriptedKeeper::Serve(const Descriptor& socket) {
  if (!ReceiveFrame(socket)) return;
  std::string hello;
  JuteWriter(hello)
      .Int(script_.leaderless ? 42 : 0)
      .Int(10000)
      .Long(++sessions_)
      .String(std::string(16, '\0'));
  if (!SendFrame(socket, hello) || script_.leaderless) return;

  while (const std::optional<std::string> request = ReceiveFrame(socket)) {
    JuteReader in(*request);
    const int32_t xid = in.Int();
    const int32_t opcode = in.Int();
    int32_t code = 0;
    std::string body;
    size_t reads = 0;
    if (opcode == 9) {
      JuteWriter(body).String(in.String());
    } else if (opcode == 4 || opcode == 8) {
      ++plain_reads_;
      code = Answer(opcode, std::string(in.String()), body);
    } else if (opcode == 22) {
      for (int32_t type = in.Int(); in.Byte() == 0 && in.ok(); type = in.Int(), ++reads) {
        in.Int();
        std::string result;
        const int32_t failure = Answer(type, std::string(in.String()), result);
        in.Byte();
        JuteWriter(body).Int(type).Byte(0).Int(failure);
        body += result;
        if (failure == -102 && script_.refuses_whole_batch) code = failure;
      }
      JuteWriter(body).Int(-1).Byte(1).Int(-1);
      if (reads == 0) return;
    } else if (opcode != 11) {
      return;  // Also for a close, which Keeper does not answer.
    }
    if (code != 0) body.clear();
    std::string frame;
    JuteWriter(frame).Int(static_cast<int32_t>(16 + body.size())).Int(xid).Long(1).Int(code);
    frame += body;
    if (opcode == 22) {
      const std::lock_guard lock(mutex_);
      batches_.push_back({reads, frame.size()});
      if (script_.tamper) script_.tamper(frame);
    }
    if (frame.empty() || !SendAll(socket, frame)) return;
  }
}

}  // namespace zkch::test
