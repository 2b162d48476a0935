// The flags and the course of every command that changes Keeper: plan, show, save, apply.
#pragma once

#include "cli/common.h"

namespace zkch::cli {

struct Change {
  Common common;
  Request request;
  bool apply = false;
  std::string plan_file;
  std::string journal;
  absl::Duration wait;
  UndoScope undo_scope;

  // For a command that makes a plan.
  void Declare(Command& command);
  // The part of that which an edit has too.
  void DeclarePlan(Command& command, const std::string& risks);
  // For one that takes a plan or a journal.
  void DeclareRun(Command& command);
  void DeclareJournal(Command& command);
  void DeclareSaveAndAccept(Command& command, const std::string& risks);

  int PlanAndApply();
  int ApplySaved();
  int Resume();
  int Undo();

 private:
  using Runner = std::function<Outcome(const RunOptions&)>;
  int Conclude(const absl::StatusOr<Plan>& plan, const Control& control, const Runner& run,
               bool undoing = false);
  int WithClient(const std::function<int(const Client&, const Control&)>& body);
};

}  // namespace zkch::cli
