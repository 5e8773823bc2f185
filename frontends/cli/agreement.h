#pragma once

#include <wholestep/ranks.h>

#include <cstring>
#include <functional>
#include <string>
#include <type_traits>
#include <vector>

#include "frontends/cli/options.h"

// The ranks of an MPI job all run the whole command, and must take the same path through it. Whatever may differ
// between them, such as the time, a signal, a file or their own part of a field, decides nothing until it is agreed.
// All but `is_lead` and `expect_one_rank` are collective. In a job of one rank they cost nothing.

namespace wholestep::cli {

/// Whether this is the one rank that prints, locks folders and writes files. On the others, the console, FolderLock,
/// OutputFolder::remove, io::write_file and io::write_npz do nothing.
[[nodiscard]] inline bool is_lead() { return ranks::index() == 0; }

/// In the order of the ranks.
[[nodiscard]] std::vector<std::string> from_each_rank(const std::string& mine);

template <class Plain>
  requires std::is_trivially_copyable_v<Plain>
[[nodiscard]] std::vector<Plain> from_each_rank(const Plain& mine) {
  std::vector<Plain> all;
  for (const std::string& bytes : from_each_rank(std::string(reinterpret_cast<const char*>(&mine), sizeof mine))) {
    Plain theirs = mine;
    std::memcpy(&theirs, bytes.data(), sizeof theirs);
    all.push_back(theirs);
  }
  return all;
}

template <class Value>
[[nodiscard]] Value from_lead(const Value& mine) {
  return from_each_rank(mine).front();
}

[[nodiscard]] bool on_any_rank(bool holds);
[[nodiscard]] inline bool on_every_rank(bool holds) { return !on_any_rank(!holds); }

/// Each rank does something that is not collective. If it fails on any, all throw one error, which names the first such
/// rank unless it is that of all.
void on_each_rank(const std::function<void()>& action);

/// The lead does something that is not collective, while the others wait. If it fails, all throw its error.
void on_lead(const std::function<void()>& action);

/// Runs a command, and gives every rank the same status. An error is reported once; if the other ranks are not ending
/// too, it is reported with its rank, whose exit then ends the job.
[[nodiscard]] ExitStatus run_and_report(const std::function<ExitStatus()>& command);

/// Refuses a job of several ranks, with the reason why `what` is for one.
void expect_one_rank(const std::string& what, const std::string& reason);

}  // namespace wholestep::cli
