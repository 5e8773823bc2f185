#include "frontends/workflows/run/stepper.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "frontends/io/spelling.h"
#include "frontends/workflows/common/ranks.h"
#include "frontends/workflows/common/storage.h"

namespace wholestep::workflows {
namespace {

/// A call costs a few steps, whatever the grid, so a chunk of slow steps may last longer to hold this many.
constexpr double steps_to_hide_a_call = 30;
constexpr double least_chunk_seconds = 0.15;
constexpr double most_chunk_seconds = 1;
/// The time of a short chunk says little, so it is trusted only this far.
constexpr double max_chunk_growth = 16;

std::string not_finite_message(const Tensors& tensors, const std::vector<std::string>& all_names, std::int64_t step) {
  std::vector<std::string> names;
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    if (!are_finite({tensors[i]})) names.push_back(all_names[i]);
  }
  return fmt::format("{} {} not finite at step {}", io::listed(names), names.size() == 1 ? "is" : "are", step);
}

/// Such as "density has reached 1e+200".
std::string largest_field(const Tensors& fields, const Model& model) {
  std::vector<double> peaks;
  for (const Tensor& field : fields) peaks.push_back(peak_of(field));
  const auto largest = std::ranges::max_element(peaks);
  return fmt::format("{} has reached {:.2g}", model.system.all_fields()[largest - peaks.begin()].name, *largest);
}

[[noreturn]] void fail_at_step(const SolveError& error, std::int64_t step) {
  if (!std::isfinite(error.status().residual))
    throw BlowUp(fmt::format("a solve met values that are not finite at step {}", step), step);
  throw error.in_step(step);
}

}  // namespace

Snapshot Stepper::advance(const Snapshot& from, const Limit& limit) {
  auto [next, seconds] = ahead_.valid() ? ahead_.get() : take_chunk(from, steps_from(from.step, limit));
  const std::int64_t steps = next.step - from.step;
  const double wanted = std::clamp(steps_to_hide_a_call * seconds / steps, least_chunk_seconds, most_chunk_seconds);
  chunk_ = std::max<std::int64_t>(1, steps * std::min(wanted / seconds, max_chunk_growth));
  if (simulation_.leaves_host_free() && next.step < setup_.last_step())
    ahead_ = std::async(std::launch::async, &Stepper::take_chunk, this, next, steps_from(next.step, limit));
  if (!are_finite(next.state)) locate_failure(from, next);

  chunk_start_ = from;
  steps_taken_ += steps;
  seconds_ += seconds;
  return std::move(next);
}

// The last step is a chunk of its own, so that the watch has the state before it at hand.
std::int64_t Stepper::steps_from(std::int64_t step, const Limit& limit) const {
  return std::min({chunk_, limit(step) - step, std::max<std::int64_t>(1, setup_.last_step() - 1 - step)});
}

Stepper::Chunk Stepper::take_chunk(const Snapshot& from, std::int64_t steps) const {
  const Stopwatch stopwatch;
  return {while_solves_converge(from, steps), from_lead(stopwatch.seconds())};
}

Observation Stepper::observe(const Snapshot& snapshot) try {
  const std::int64_t step = snapshot.step;
  Observation seen = simulation_.observe(snapshot.state);
  if (!are_finite(seen.fields))
    throw BlowUp(not_finite_message(seen.fields, names_of(setup_.model.system.all_fields()), step), step);
  const auto blow_up = [&](const std::string& what) {
    return BlowUp(what + ", where " + largest_field(seen.fields, setup_.model), step);
  };
  if (!are_finite(seen.diagnostics))
    throw blow_up(not_finite_message(seen.diagnostics, names_of(setup_.model.diagnostics()), step));
  const auto before = [&] { return after(chunk_start_, step - 1 - chunk_start_.step).state; };
  if (!setup_.evolution->is_always_stable() && watch_.finds(seen.fields, before, step == setup_.last_step())) {
    throw blow_up(fmt::format("the run is unstable by step {}", step));
  }
  return seen;
} catch (const SolveError& error) {
  fail_at_step(error, snapshot.step);
}

bool Stepper::is_sound(const Snapshot& snapshot) try {
  std::ignore = observe(snapshot);
  return true;
} catch (const SolveError&) {
  return false;
} catch (const BlowUp&) {
  return false;
}

Snapshot Stepper::while_solves_converge(const Snapshot& from, std::int64_t steps) const try {
  return after(from, steps);
} catch (const SolveError& error) {
  const std::int64_t good_steps = error.status().step.value_or(1) - 1;
  if (good_steps == 0) fail_at_step(error, from.step + 1);
  return after(from, good_steps);
}

Snapshot Stepper::after(const Snapshot& from, std::int64_t steps) const {
  return {from.step + steps, simulation_.advance(from.state, steps)};
}

// Steps repeat exactly and what is not finite stays so. Bisection therefore finds the first bad step, for the cost of
// one more chunk and none while all is well.
void Stepper::locate_failure(Snapshot good, Snapshot bad) const {
  while (bad.step - good.step > 1) {
    Snapshot middle = after(good, (bad.step - good.step) / 2);
    (are_finite(middle.state) ? good : bad) = std::move(middle);
  }
  throw BlowUp(not_finite_message(bad.state, setup_.model.state_names(), bad.step), bad.step);
}

}  // namespace wholestep::workflows
