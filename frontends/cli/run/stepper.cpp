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

std::string not_finite_message(const Tensors& tensors, const std::vector<Quantity>& quantities, std::int64_t step) {
  std::vector<std::string> names;
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    if (!is_finite(tensors[i])) names.push_back(quantities[i].name);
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
  return fmt::format("{} has reached {:.2g}", model.fields[largest - peaks.begin()].name, *largest);
}

}  // namespace

Snapshot Stepper::advance(const Snapshot& from, std::int64_t limit) {
  const std::int64_t steps = std::min(chunk_, limit - from.step);
  const Stopwatch stopwatch;
  Snapshot next = after(from, steps);
  const double seconds = stopwatch.seconds();
  if (!are_finite(next.state)) locate_failure(from, next);

  steps_taken_ += steps;
  seconds_ += seconds;
  chunk_ = std::max<std::int64_t>(1, steps * std::min(seconds_per_chunk / seconds, max_chunk_growth));
  return next;
}

Observation Stepper::observe(const Snapshot& snapshot) const {
  Observation seen = simulation_.observe(snapshot.state);
  if (!are_finite(seen.fields)) throw NotFinite(not_finite_message(seen.fields, model_.fields, snapshot.step));
  if (!are_finite(seen.diagnostics)) {
    throw NotFinite(not_finite_message(seen.diagnostics, model_.diagnostics, snapshot.step) + ", where " +
                    largest_field(seen.fields, model_));
  }
  return seen;
}

bool Stepper::is_sound(const Snapshot& snapshot) const {
  const Observation seen = simulation_.observe(snapshot.state);
  return are_finite(seen.fields) && are_finite(seen.diagnostics);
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
  throw NotFinite(not_finite_message(bad.state, model_.fields, bad.step));
}

}  // namespace wholestep::cli
