#include "frontends/workflows/study/sampling.h"

#include <fmt/format.h>
#include <wholestep/random.h>
#include <wholestep/ranks.h>
#include <wholestep/vmap.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "frontends/io/npz.h"
#include "frontends/io/read_array.h"
#include "frontends/workflows/common/ranks.h"
#include "frontends/workflows/common/reporter.h"
#include "frontends/workflows/common/text.h"
#include "frontends/workflows/output/ownership.h"
#include "frontends/workflows/study/failure.h"

namespace wholestep::workflows {
namespace {

constexpr std::int64_t largest_batch = 8;
constexpr double most_batch_bytes = 64 << 20;

/// It depends on the grid alone, so neither the machine nor the number of samples changes the program.
std::int64_t batch_for(const Setup& setup) {
  return std::clamp<std::int64_t>(most_batch_bytes / setup.estimated_bytes(), 1, largest_batch);
}

/// The same however the deck spells it.
std::string stream_name(const Input& input) {
  return input.kind == Input::Kind::parameter ? input.number.key.back() : to_toml(input.number.key);
}

/// Each input has a stream of its own, so that adding another leaves its values as they were.
class Draws {
 public:
  Draws(const UqPlan& plan, const Tensor& centre) : plan_(plan), centre_(centre.array()) {
    for (const Input& input : plan.inputs) streams_.emplace_back(plan.seed, stream_name(input));
  }

  /// A point in each row.
  Array next(std::int64_t count) {
    Array points(DType::float64, {count, centre_.size()});
    for (std::int64_t i = 0; i < points.size(); ++i) {
      const std::size_t column = i % streams_.size();
      points.values<double>()[i] = centre_.values<double>()[column] + plan_.sigmas[column] * streams_[column].normal();
    }
    return points;
  }

 private:
  const UqPlan& plan_;
  Array centre_;
  std::vector<RandomStream> streams_;
};

std::span<const double> row_of(const Array& matrix, std::int64_t row) {
  return matrix.values<double>().subspan(row * matrix.shape()[1], matrix.shape()[1]);
}

/// Such as "sample 3 of 8, which is the run with --set parameters.kappa=0.5".
std::string sample_text(const Setup& setup, std::int64_t number, std::span<const double> point) {
  std::vector<std::string> flags;
  for (std::size_t i = 0; i < point.size(); ++i) {
    flags.push_back(fmt::format("--set {}={}", to_toml(setup.uq->inputs[i].number.key), point[i]));
  }
  return fmt::format("sample {} of {}, which is the run with {}", number, setup.uq->samples, fmt::join(flags, " "));
}

/// A bad sample ends the study, since leaving it out would bias the estimate towards the runs that are tame.
void check_sample(const Study& study, const Rollout& rollout, std::int64_t number, std::span<const double> point,
                  std::span<const double> values, std::span<double> trusted) {
  const Setup& setup = study.setup();
  const std::string sample = sample_text(setup, number, point);
  const Array packed({std::ssize(point)}, std::vector(point.begin(), point.end()));
  if (const auto objection = rollout.substitution().objection_to(packed, study.conditions())) {
    throw Error(fmt::format("{}, {}\na smaller uq.sigma may help", sample, *objection));
  }
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (std::isfinite(values[i])) continue;
    throw Error(fmt::format("{} is not finite in {}\na smaller uq.sigma may help, and that run will say why it fails",
                            element_names(setup.uq->objectives)[i], sample));
  }
  if (!has_grown_enormously(values, trusted)) return;
  expect_stable_at(study, rollout, packed, sample + ",");
  for (std::size_t i = 0; i < values.size(); ++i) trusted[i] = std::max(std::abs(trusted[i]), std::abs(values[i]));
}

/// For each element of the objectives, its values so far.
using Samples = std::vector<std::vector<double>>;

constexpr const char* samples_entry = "samples";

void save_samples(Study& study, const Samples& samples) {
  Array table(DType::float64, {std::ssize(samples), std::ssize(samples.front())});
  auto next = table.values<double>().begin();
  for (const std::vector<double>& row : samples) next = std::ranges::copy(row, next).out;
  const std::string record = json_text(study.make_record({{"stopped_because", still_running}}));
  // Or the same command, without --overwrite, would not be allowed to go on.
  if (study.options().overwrite) study.folder().remove({Output::uq_plot, Output::uq_profile_trace, Output::uq_record});
  io::write_npz(study.folder().path(Output::uq_samples), {{{samples_entry, table}}, {{record_entry, record}}});
}

Samples earlier_samples(const Study& study, std::int64_t outputs) {
  Samples samples(outputs);
  if (study.standing() != Standing::unfinished) return samples;
  const Array table = io::read_array(study.folder().path(Output::uq_samples), samples_entry).astype(DType::float64);
  if (table.shape().size() != 2 || table.shape()[0] != outputs) {
    throw InputError(study.folder().path(Output::uq_samples).string() + " is damaged; --overwrite starts again");
  }
  for (std::int64_t i = 0; i < outputs; ++i) samples[i].assign(row_of(table, i).begin(), row_of(table, i).end());
  study.reporter().note(
      fmt::format("continuing after {}; --overwrite would start again", counted(table.shape()[1], "sample")));
  return samples;
}

}  // namespace

// The variance of s^2 is (m4 - s^4 (n - 3) / (n - 1)) / n for the fourth central moment m4, whatever the distribution.
// The usual s / sqrt(2 n) holds only for a Gaussian, which a nonlinear model does not give.
Estimate estimate_from(std::span<const double> samples) {
  const auto [least, most] = std::ranges::minmax(samples);
  if (least == most) return {.mean = least};
  const auto count = static_cast<double>(samples.size());
  const double mean = std::accumulate(samples.begin(), samples.end(), 0.0) / count;
  // In units of the range, so that fourth powers neither overflow nor underflow.
  const double range = most - least;
  double variance = 0;
  double fourth_moment = 0;
  for (const double sample : samples) {
    const double deviation = (sample - mean) / range;
    variance += deviation * deviation / (count - 1);
    fourth_moment += deviation * deviation * deviation * deviation / count;
  }
  const double spread = std::max(0.0, fourth_moment - variance * variance * (count - 3) / (count - 1)) / count;
  return {.mean = mean,
          .mean_error = range * std::sqrt(variance / count),
          .sigma = range * std::sqrt(variance),
          .sigma_error = range * std::sqrt(spread / variance) / 2};
}

std::vector<std::vector<double>> draw_samples(Study& study, const Rollout& rollout, const UqPlan& plan,
                                              const Tensor& centre, const Tensor& usual, const Stoppable& stoppable) {
  const auto function = [rollout](const Tensor& points, const Conditions& conditions) {
    return vmap([&](const Tensor& point) { return rollout(point, conditions).values; })(points);
  };
  const std::int64_t batch = batch_for(study.setup());
  const auto run_batch = study.compile("Samples", function, zeros({batch, centre.size()}), study.conditions());
  study.reporter().note(fmt::format("sampling: {} runs, {} at a time", plan.samples, batch * ranks::count()));

  Draws draws(plan, centre);
  Samples samples = earlier_samples(study, count_of(plan.objectives));
  std::int64_t done = std::ssize(samples.front());
  std::ignore = draws.next(done);
  Array trusted = usual.array();
  SavePace pace(study.setup().output.restart_seconds);
  for (ProgressMeter progress(study.reporter(), "sample", done, plan.samples); done < plan.samples;
       progress.update(done)) {
    const bool stops = study.reporter().should_stop();
    if (done > 0 && (stops || from_lead(pace.is_due())))
      on_lead([&] { pace.time([&] { save_samples(study, samples); }); });
    if (stops) stoppable.stop();
    // Each rank runs one of the next batches. All draw every one, so the samples are those of a single process.
    std::vector<Array> points;
    for (int rank = 0; rank < ranks::count(); ++rank) points.push_back(draws.next(batch));
    const bool is_needed = done + ranks::index() * batch < plan.samples;
    const std::vector<Array> values =
        ranks::all_gather(is_needed ? run_batch(points[ranks::index()], study.conditions()).array() : Array());
    for (std::int64_t i = 0; i < batch * ranks::count() && done < plan.samples; ++i, ++done) {
      const std::span<const double> found = row_of(values[i / batch], i % batch);
      check_sample(study, rollout, done + 1, row_of(points[i / batch], i % batch), found, trusted.values<double>());
      for (std::size_t output = 0; output < found.size(); ++output) samples[output].push_back(found[output]);
    }
  }
  return samples;
}

}  // namespace wholestep::workflows
