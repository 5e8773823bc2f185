#include "frontends/cli/agreement.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <new>
#include <system_error>

#include "frontends/cli/console.h"
#include "frontends/cli/memory.h"
#include "frontends/io/file.h"

namespace wholestep::cli {
namespace {

/// How long a rank that has failed waits for the others, which may in turn be waiting for a message from it.
constexpr double seconds_to_fail_together = 3;

struct Ending {
  ExitStatus status = ExitStatus::success;
  /// Empty unless it failed.
  std::string error;
};

Ending attempt(const std::function<ExitStatus()>& action) try { return {action()}; } catch (const InputError& error) {
  return {ExitStatus::bad_input, error.what()};
} catch (const MemoryError& error) {
  return {ExitStatus::failure, fmt::format("{}\n{}", error.what(), advice_on_memory())};
} catch (const std::bad_alloc&) {
  return {ExitStatus::failure, "out of memory\n" + advice_on_memory()};
} catch (const std::system_error& error) {
  if (error.code() != std::errc::resource_unavailable_try_again) return {ExitStatus::failure, error.what()};
  return {ExitStatus::failure, "out of memory for a thread, or of threads (ulimit -u)\n" + advice_on_memory()};
} catch (const std::exception& error) {
  return {ExitStatus::failure, error.what()};
}

std::string with_rank(std::int64_t rank, const std::string& error) {
  return error.empty() ? "" : fmt::format("rank {}: {}", rank, error);
}

/// That of the first rank that did not succeed, if there is one.
Ending agreed(const Ending& mine, bool name_rank) {
  const std::vector<ExitStatus> statuses = from_each_rank(mine.status);
  const auto first = std::ranges::find_if(statuses, [](ExitStatus status) { return status != ExitStatus::success; });
  if (first == statuses.end()) return {};
  const std::vector<std::string> errors = from_each_rank(mine.error);
  const std::int64_t rank = first - statuses.begin();
  const bool unanimous = std::ranges::count(errors, errors[rank]) == std::ssize(errors);
  return {*first, name_rank && !unanimous ? with_rank(rank, errors[rank]) : errors[rank]};
}

void fail_together(const std::function<void()>& action, bool name_rank) {
  if (ranks::count() == 1) return action();
  const auto as_command = [&] {
    action();
    return ExitStatus::success;
  };
  const auto [status, error] = agreed(attempt(as_command), name_rank);
  if (status == ExitStatus::bad_input) throw InputError(error);
  if (status != ExitStatus::success) throw Error(error);
}

ExitStatus report(const Ending& ending) {
  report_error(ending.error);
  return ending.status;
}

}  // namespace

std::vector<std::string> from_each_rank(const std::string& mine) {
  if (ranks::count() == 1) return {mine};
  std::vector<std::string> all;
  for (const Array& theirs : ranks::all_gather(Array({std::ssize(mine)}, std::vector<int>(mine.begin(), mine.end())))) {
    all.emplace_back(theirs.values<int>().begin(), theirs.values<int>().end());
  }
  return all;
}

bool on_any_rank(bool holds) { return std::ranges::count(from_each_rank(int{holds}), 1) > 0; }

void on_each_rank(const std::function<void()>& action) { fail_together(action, /*name_rank=*/true); }

void on_lead(const std::function<void()>& action) {
  fail_together(is_lead() ? action : [] {}, /*name_rank=*/false);
}

ExitStatus run_and_report(const std::function<ExitStatus()>& command) {
  const Ending start = attempt([] {
    prepare_for_scarce_memory();
    if (!is_lead()) io::leave_writing_to_another();
    return ExitStatus::success;
  });
  // MPI could not be started, so there is nobody to agree with.
  if (start.status != ExitStatus::success) return report(start);

  const Ending mine = attempt(command);
  if (!ranks::all_arrive(mine.error.empty() ? std::numeric_limits<double>::infinity() : seconds_to_fail_together)) {
    return report({mine.status, with_rank(ranks::index(), mine.error)});
  }
  const Ending ending = agreed(mine, /*name_rank=*/true);
  return is_lead() ? report(ending) : ending.status;
}

void expect_one_rank(const std::string& what, const std::string& reason) {
  if (ranks::count() == 1) return;
  throw InputError(fmt::format("{} cannot run on {} ranks, since {}; start it without mpirun or srun", what,
                               ranks::count(), reason));
}

}  // namespace wholestep::cli
