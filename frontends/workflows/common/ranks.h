#pragma once

#include <wholestep/ranks.h>

#include <cstdint>
#include <cstring>
#include <functional>
#include <string>
#include <type_traits>
#include <vector>

#include "frontends/io/lazy_array.h"

// The ranks of an MPI job all run the whole workflow, and must take the same path through it. Whatever may differ
// between them, such as the time, a signal, a file or their own part of a field, decides nothing until it is agreed.
// All but `is_lead`, `attempt` and `expect_one_rank` are collective. In a job of one rank they cost nothing.

namespace wholestep::workflows {

/// Whether this is the one rank that locks folders and writes files.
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

/// How something ended, in a form that ranks can compare.
struct Ending {
  enum class Kind : std::uint8_t { success, failure, bad_input, interruption };

  Kind kind = Kind::success;
  std::string message;
};

[[nodiscard]] Ending attempt(const std::function<void()>& action);
/// That of the first rank that did not succeed, if there is one. It can name that rank, unless all say the same.
[[nodiscard]] Ending agreed(const Ending& mine, bool name_rank);
[[nodiscard]] std::string with_rank(std::int64_t rank, const std::string& message);

/// Refuses a job of several ranks, with the reason why `what` is for one.
void expect_one_rank(const std::string& what, const std::string& reason);

// Between files and tensors of which each rank may hold only a box. Nothing here makes such a tensor whole.

/// Collective. Each rank makes what it holds: its own box if the sharding scatters, and otherwise all of it.
[[nodiscard]] Tensor make_by_boxes(const Sharding& sharding, const Shape& shape,
                                   const std::function<Array(const ranks::Box&)>& make_box);

/// It reads only the rows that the box meets, and those once and in order.
[[nodiscard]] Array read_box(const io::LazyArray& array, const ranks::Box& box);

/// Collective.
[[nodiscard]] Tensor read_by_boxes(const Sharding& sharding, const io::LazyArray& array);

/// As `on_lead`, for an action that reads these tensors. The other ranks send it whichever rows it asks for.
void read_on_lead(const std::vector<Tensor>& tensors,
                  const std::function<void(const std::vector<io::LazyArray>&)>& action);

}  // namespace wholestep::workflows
