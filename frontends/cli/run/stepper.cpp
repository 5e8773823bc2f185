#include "frontends/cli/run/stepper.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "frontends/cli/stopwatch.h"
#include "frontends/io/spelling.h"

namespace wholestep::cli {
namespace {

constexpr double seconds_per_chunk = 0.15;
/// The time of a short chunk says little, so it is trusted only this far.
constexpr double max_chunk_growth = 16;

template <class T>
bool all_finite(std::span<const T> values) {
  return std::ranges::all_of(values, [](T x) { return std::isfinite(std::real(x)) && std::isfinite(std::imag(x)); });
}

// On the host, which spares a compilation and costs little beside a chunk.
bool is_finite(const Tensor& tensor) {
  const Array& array = tensor.array();
  switch (array.dtype()) {
    case DType::float32: return all_finite(array.values<float>());
    case DType::float64: return all_finite(array.values<double>());
    case DType::complex64: return all_finite(array.values<std::complex<float>>());
    case DType::complex128: return all_finite(array.values<std::complex<double>>());
    default: return true;
  }
}

bool are_finite(const Tensors& tensors) { return std::ranges::all_of(tensors, is_finite); }

std::string not_finite_message(const Tensors& tensors, const std::vector<std::string>& all_names, std::int64_t step) {
  std::vector<std::string> names;
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    if (!is_finite(tensors[i])) names.push_back(all_names[i]);
  }
  return fmt::format("{} {} not finite at step {}", io::listed(names), names.size() == 1 ? "is" : "are", step);
}

/// Such as "density has reached 1e+200".
std::string largest_field(const Tensors& fields, const Model& model) {
  std::vector<double> peaks;
  for (const Tensor& field : fields) {
    const Array wide = field.array().astype(DType::float64);
    peaks.push_back(std::abs(std::ranges::max(wide.values<double>(), {}, [](double x) { return std::abs(x); })));
  }
  const auto largest = std::ranges::max_element(peaks);
  return fmt::format("{} has reached {:.2g}", model.all_fields()[largest - peaks.begin()].name, *largest);
}

[[noreturn]] void rethrow_at(const SolveError& error, std::int64_t step) {
  SolveError::Status status = error.status();
  status.step = step;
  throw SolveError(status);
}

}  // namespace

Snapshot Stepper::advance(const Snapshot& from, std::int64_t limit) {
  const Stopwatch stopwatch;
  Snapshot next = while_solves_converge(from, std::min(chunk_, limit - from.step));
  const std::int64_t steps = next.step - from.step;
  const double seconds = stopwatch.seconds();
  if (!are_finite(next.state)) locate_failure(from, next);

  steps_taken_ += steps;
  seconds_ += seconds;
  chunk_ = std::max<std::int64_t>(1, steps * std::min(seconds_per_chunk / seconds, max_chunk_growth));
  return next;
}

Observation Stepper::observe(const Snapshot& snapshot) const try {
  Observation seen = simulation_.observe(snapshot.state);
  if (!are_finite(seen.fields))
    throw NotFinite(not_finite_message(seen.fields, names_of(model_.all_fields()), snapshot.step));
  if (!are_finite(seen.diagnostics)) {
    throw NotFinite(not_finite_message(seen.diagnostics, names_of(model_.diagnostics), snapshot.step) + ", where " +
                    largest_field(seen.fields, model_));
  }
  return seen;
} catch (const SolveError& error) {
  rethrow_at(error, snapshot.step);
}

bool Stepper::is_sound(const Snapshot& snapshot) const try {
  const Observation seen = simulation_.observe(snapshot.state);
  return are_finite(seen.fields) && are_finite(seen.diagnostics);
} catch (const SolveError&) {
  return false;
}

Snapshot Stepper::while_solves_converge(const Snapshot& from, std::int64_t steps) const try {
  return after(from, steps);
} catch (const SolveError& error) {
  const std::int64_t good_steps = error.status().step.value_or(1) - 1;
  if (good_steps == 0) rethrow_at(error, from.step + 1);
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
  throw NotFinite(not_finite_message(bad.state, model_.state_names(), bad.step));
}

}  // namespace wholestep::cli
