#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

// The rule by which every command writes: an input is never removed, the results of another case are never replaced
// unasked, and unfinished work is continued or kept.

namespace wholestep::cli {

using Paths = std::vector<std::filesystem::path>;

/// What some files are to the command that would write over them.
enum class Standing : std::uint8_t {
  /// They hold nothing that would be missed.
  free,
  /// This very work, stopped short. The command goes on with it.
  unfinished,
  /// This very work, done. The command may do it again, but replaces nothing until it is done too.
  finished,
  /// Other work on the same case. It is moved to a folder of its own.
  superseded,
  /// The results of another case, or of an unknown one. The command is refused.
  foreign,
};

/// What a command says if it is stopped while it repeats finished work.
inline constexpr const char* earlier_results_kept = "the finished results of the last time are as they were";

struct Testimony {
  Standing standing = Standing::free;
  /// If they are foreign, a clause such as "they belong to another case: ...".
  std::string reason;
};

/// Files that stand or fall together.
struct Holding {
  /// The one that vouches for the others comes last.
  Paths files;
  /// Called on the lead, and only if one of them exists. An InputError means that their case is unknown.
  std::function<Testimony()> examine;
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
    /// The first is the command's own work.
    std::vector<Holding> holdings;
    /// Makes every holding free. It does not extend to the inputs.
    bool overwrite = false;
    /// What is kept goes to this path followed by the first number that is not taken.
    std::filesystem::path shelf;
    bool quiet = false;
  };

  /// Collective. Changes nothing, and throws an InputError if the rule forbids the command.
  explicit Claim(const Terms& terms);

  /// Of the first holding.
  [[nodiscard]] Standing standing() const { return standing_; }

  /// Asks for a copy of a file to be kept, for an input that has to give way to its own continuation.
  void keep_copy_of(const std::filesystem::path& file) { to_copy_.push_back(file); }

  /// Puts what is to be kept on the shelf. Call it before the first write; later calls do nothing.
  void make_way();

 private:
  Standing hear(const Holding& holding);

  std::filesystem::path shelf_;
  bool quiet_;
  Standing standing_ = Standing::free;
  Paths to_move_;
  Paths to_copy_;
};

}  // namespace wholestep::cli
