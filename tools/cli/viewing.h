// A command that is one of the library's views.
#pragma once

#include <memory>

#include "cli/common.h"
#include "zkch/views.h"

namespace zkch::cli {

struct Viewing : Common {
  // The command's own flags. Those in Common are added when it runs.
  ViewRequest request;

  explicit Viewing(std::string name) { request.name = std::move(name); }

  // Each prints the view, and returns the exit code.
  int Show();
  int Show(const Client& client, const Control& control) const;
  int Show(const Source& chosen) const;

 private:
  ViewRequest Completed() const;
};

// A subcommand that shows the view of its name.
struct ViewCommand {
  ViewCommand(Command& program, const std::string& name, const std::string& help);

  // The flags of the source, the scope and the format.
  void DeclareUsual();
  void DeclareAliases();

  std::shared_ptr<Viewing> view;
  ViewRequest& request;
  Command command;
};

}  // namespace zkch::cli
