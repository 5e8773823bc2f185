#include "frontends/cli/process_grid.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <numeric>

#include "frontends/cli/agreement.h"
#include "frontends/cli/console.h"
#include "frontends/io/spelling.h"

namespace wholestep::cli {
namespace {

bool may_cut(const Model& model, const Axis& axis) { return std::ranges::count(model.cutting.axes, axis.name) > 0; }

/// Such as "only z may be cut, since ...".
std::string limits_of(const Model& model) {
  return fmt::format("only {} may be cut, since {}", io::listed(model.cutting.axes), model.cutting.reason);
}

void expect_possible(const Model& model, const Shape& asked) {
  const auto refuse = [&](const std::string& problem) {
    throw InputError(fmt::format("--ranks {} {}", fmt::join(asked, ","), problem));
  };
  if (asked.size() != model.axes.size()) refuse("must give a number for each of " + io::listed(names_of(model.axes)));
  const double total = std::reduce(asked.begin(), asked.end(), 1.0, std::multiplies<double>());
  if (total != ranks::count()) {
    refuse(fmt::format("multiplies to {}, but this job has {}", total, counted(ranks::count(), "rank")));
  }
  for (std::size_t i = 0; i < asked.size(); ++i) {
    const Axis& axis = model.axes[i];
    if (asked[i] > 1 && !may_cut(model, axis)) refuse(fmt::format("cuts {}, but {}", axis.name, limits_of(model)));
    if (asked[i] > axis.size) refuse(fmt::format("cuts {}, which has only {}", axis.name, counted(axis.size, "cell")));
  }
}

Shape best_process_grid(const Model& model) try {
  Sharding free{.grid = model.shape()};
  for (const Axis& axis : model.axes) free.parts.push_back(may_cut(model, axis) ? 0 : 1);
  return ranks::parts_of(free);
} catch (const InputError&) {
  throw InputError(fmt::format("{} cells cannot be shared among {} ranks so that each has a box of them{}",
                               fmt::join(model.shape(), " x "), ranks::count(),
                               model.cutting.reason.empty() ? "" : ": " + limits_of(model)));
}

}  // namespace

Shape choose_process_grid(const Model& model, const Shape& asked) {
  if (model.cutting.axes.empty()) expect_one_rank(fmt::format("the model '{}'", model.title), model.cutting.reason);
  if (asked.empty()) return best_process_grid(model);
  expect_possible(model, asked);
  return asked;
}

std::string ranks_text(const Sharding& sharding) {
  if (ranks::count() == 1) return "";
  const std::string text = fmt::format(", on {} ranks", ranks::count());
  return sharding.grid.empty() ? text : fmt::format("{} as {}", text, fmt::join(sharding.parts, " x "));
}

}  // namespace wholestep::cli
