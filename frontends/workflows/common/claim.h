#pragma once

#include <wholestep/workflow.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "frontends/io/descriptor.h"

// The rule by which every workflow writes: an input is never removed, the results of another case are never replaced
// unasked, and unfinished work is continued or kept.

namespace wholestep::workflows {

using Paths = std::vector<std::filesystem::path>;

/// What some files are to the workflow that would write over them.
enum class Standing : std::uint8_t {
  /// They hold nothing that would be missed.
  free,
  /// This very work, stopped short. The workflow goes on with it.
  unfinished,
  /// This very work, done. The workflow may do it again, but replaces nothing until it is done too.
  finished,
  /// Other work on the same case. It is moved to a folder of its own.
  superseded,
  /// The results of another case, or of an unknown one. The workflow is refused.
  foreign,
};

/// What a workflow says if it is stopped while it repeats finished work.
inline constexpr const char* earlier_results_kept = "the finished results of the last time are as they were";

struct Assessment {
  Standing standing = Standing::free;
  /// If they are foreign, a clause such as "they belong to another case: ...".
  std::string reason;
};

/// Files that stand or fall together.
struct FileGroup {
  /// The one that vouches for the others comes last.
  Paths files;
  /// Called on the lead, and only if one of them exists. An InputError means that their case is unknown.
  std::function<Assessment()> examine;
};

struct InputFile {
  std::filesystem::path path;
  /// Such as "the deck".
  std::string role;
};

/// Whether two paths lead to one file, which need not exist.
[[nodiscard]] bool same_place(const std::filesystem::path& a, const std::filesystem::path& b);

/// Throws an InputError if an output is one of the inputs.
void expect_inputs_kept(const std::vector<InputFile>& inputs, const Paths& outputs);

/// The right to write some files in a folder that is locked.
class Claim {
 public:
  struct Terms {
    std::vector<InputFile> inputs;
    /// The first is the workflow's own work.
    std::vector<FileGroup> groups;
    /// Makes every group free. It does not extend to the inputs.
    bool overwrite = false;
    /// What is kept goes to this path followed by the first number that is not taken.
    std::filesystem::path shelf;
  };

  /// Collective. Changes nothing, and throws an InputError if the rule forbids the workflow.
  explicit Claim(const Terms& terms);

  /// Of the first group.
  [[nodiscard]] Standing standing() const { return standing_; }

  /// Asks for a copy of a file to be kept, for an input that has to give way to its own continuation.
  void keep_copy_of(const std::filesystem::path& file) { to_copy_.push_back(file); }

  /// Puts what is to be kept on the shelf, and tells the observer where. Call it on the lead before the first write;
  /// later calls do nothing.
  void make_way(const Observer& observer);

 private:
  Standing hear(const FileGroup& group);

  std::filesystem::path shelf_;

  Standing standing_ = Standing::free;
  Paths to_move_;
  Paths to_copy_;
};

/// The sole right to write one case's files in a folder. It ends with the process, however that ends.
/// In an MPI job the lead holds it for all, and taking it is collective.
class FolderLock {
 public:
  /// Creates the folder if need be. Throws an InputError if it cannot be written, or if another run has the right.
  FolderLock(const std::filesystem::path& folder, const std::string& case_name);
  ~FolderLock() { remove_file(); }
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;

  void remove_file() const;

 private:
  std::filesystem::path file_;
  io::Descriptor descriptor_;
};

}  // namespace wholestep::workflows
