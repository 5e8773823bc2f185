#include "frontends/cli/diffraction/score_text.h"

#include <fmt/core.h>

#include <algorithm>

#include "frontends/cli/console.h"

namespace wholestep::cli::diffraction {
namespace {

using bloch::PooledScore;
using bloch::RotationScore;
using bloch::Scores;
using Figure = std::optional<double>;

/// `start` is null in a table of one column.
template <class Record>
std::string score_row(std::string_view name, Figure Record::* member, const Record& now, const Record* start,
                      std::string_view rule) {
  const std::string before = start != nullptr ? fmt::format("{:>7} ->", figure(start->*member)) : "";
  return fmt::format("  {:<7}{}{:>7}  {}\n", name, before, figure(now.*member), rule);
}

std::string pooled_rows(const PooledScore& now, const PooledScore* start) {
  return score_row(
             "R_obs", &PooledScore::r_obs, now, start,
             fmt::format("sum |Fo - Fc| / sum Fo, over {} with I > 3 sigma", counted(now.observed, "reflection"))) +
         score_row("R_all", &PooledScore::r_all, now, start,
                   fmt::format("the same over all {}, with Fo = 0 where I < 0", now.reflections)) +
         score_row("wR_all", &PooledScore::wr_all, now, start,
                   fmt::format("sqrt(sum w (Fo - Fc)^2 / sum w Fo^2), over all {}", now.reflections));
}

std::string rotations_with(const Scores& scores, Figure RotationScore::* member) {
  const auto count = std::ranges::count_if(scores.rotations, [&](const auto& score) { return !!(score.*member); });
  return fmt::format("over {} of {}", count, counted(scores.rotations.size(), "rotation"));
}

}  // namespace

std::string figure(const std::optional<double>& value) { return value ? fmt::format("{:.4f}", *value) : "none"; }

std::string loss_name(const Job& job) {
  if (job.settings().refinement.optimizer.name == bloch::Optimiser::lm) return "pooled wR";
  return fmt::format("sum of {} over the rotations", job.inputs().description.values.at("loss_metrics.residual"));
}

std::string score_summary(const Scores& scores, const Scores* start) {
  const PooledScore* pooled_start = start != nullptr ? &start->pooled : nullptr;
  std::string text = "Pooled as in Jana, with each rotation at the scale that minimises its wR\n";
  text += pooled_rows(scores.pooled, pooled_start);
  text += score_row("GoF", &PooledScore::goodness_of_fit, scores.pooled, pooled_start,
                    fmt::format("goodness of fit, with {}{} (those of each rotation included)",
                                start != nullptr ? fmt::format("{} -> ", start->pooled.parameters) : "",
                                counted(scores.pooled.parameters, "parameter")));
  if (scores.pooled_held_out) {
    const auto count = std::ranges::count_if(scores.rotations, &RotationScore::held_out);
    text += fmt::format("The same for the {} held out\n", counted(count, "rotation"));
    text += pooled_rows(*scores.pooled_held_out, nullptr);
  }
  text += "Plain means as in diffBloch, with each figure at its own best scale\n";
  text += score_row("wR2", &Scores::mean_wr2, scores, start,
                    "sqrt(sum w (Io - Ic)^2 / sum w Io^2), " + rotations_with(scores, &RotationScore::wr2));
  return text + score_row("R_obs", &Scores::mean_robs, scores, start,
                          "sum |Fo - Fc| / sum Fo where I > 3 sigma, " + rotations_with(scores, &RotationScore::robs));
}

std::string rotation_table(const Scores& scores) {
  std::string table = "rotation      wR2    R_obs       wR  scored  observed  thickness (Å)\n";
  for (const RotationScore& score : scores.rotations) {
    table += fmt::format("{:8} {:>8} {:>8} {:>8} {:7} {:9} {:14.1f}{}\n", score.index, figure(score.wr2),
                         figure(score.robs), figure(score.wr), score.scored, score.observed, score.thickness,
                         score.held_out ? "  held out" : "");
  }
  return table;
}

}  // namespace wholestep::cli::diffraction
